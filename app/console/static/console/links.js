// The console's addresses: #penguins@1/report is a model's tab, #/upload takes a model's file,
// and no fragment is the training form.

export const linkTo = (id, tab = "report") => `#${id}/${tab}`;

export function currentPlace() {
  const [id, tab] = decoded(location.hash.slice(1)).split("/");
  return { id, tab };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a stray percent sign, in what is then no model's name
  }
}
