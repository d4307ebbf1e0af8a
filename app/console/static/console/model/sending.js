// A form that sends a table to a model, and shows the outcome until the table or a choice changes.

import { alertArea, block, element, statusLine, submitButton } from "../dom.js";
import { attempt } from "../notices.js";
import { TablePicker } from "../picker.js";

/** `send(picker, signal)` resolves to what to show. `choices` come between the table and the button. */
export function sendingForm(card, { prompt, action, choices = [], onRead, send }) {
  const [notice, outcome] = [alertArea(), block("stack")];
  const submit = element("div", {}, submitButton(action));
  const rest = element("div", { className: "stack", hidden: true }, choices, submit, notice);
  let sending;

  function forget() {
    sending?.abort();
    outcome.replaceChildren();
    notice.replaceChildren();
  }

  const picker = new TablePicker(prompt, {
    knownColumn: card.columns[0].name,
    onRead(table) {
      forget();
      rest.hidden = !table;
      if (table) onRead?.(table);
    },
  });

  async function run() {
    if (!(await picker.isReadable())) return;
    forget();
    sending = new AbortController();
    const waiting = statusLine("Working…");
    outcome.append(waiting);
    outcome.append(...(await send(picker, sending.signal).finally(() => waiting.remove())));
    outcome.scrollIntoView({ block: "nearest" });
  }

  rest.onchange = forget;
  const form = element("form", { className: "stack" }, picker.element, rest);
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(notice, run, picker.controlOf);
  };
  return block("stack", form, outcome);
}
