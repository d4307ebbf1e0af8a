// The console's addresses: #penguins@1/report is a model's tab, and no fragment is the training form.

export const linkTo = (id, tab = "report") => `#${id}/${tab}`;

export function currentPlace() {
  const [id, tab] = location.hash.slice(1).split("/");
  return { id, tab };
}
