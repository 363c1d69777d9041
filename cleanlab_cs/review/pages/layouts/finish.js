// The last screen: where the dataset goes, the command that does the same, and its writing.
import { post } from "../api.js";
import { h } from "../dom.js";
import { formKey, inLine, loadFinish, refresh, report } from "../loading.js";
import { say, state, update } from "../state.js";
import { outlook, waitingMarks } from "./home.js";

const SHARE = { type: "number", min: 1, max: 99, step: "any", placeholder: "such as 20" };

export function view() {
  if (!state.finish) return h("p", { id: "done" }, "Loading…");
  const { form, carried, command, job } = state.finish;
  const { decided, decisions } = state.overview.commands;
  const code = (id, text) => h("code", { id }, text);
  const result = job.state !== "idle" && [
    h(
      "p",
      { id: "result", className: job.state },
      job.state === "failed" && "Not written: ",
      job.text,
    ),
    job.notices.map((text) => h("p", { className: "warning" }, text)),
    job.state === "done" && [
      job.edition !== state.status.edition &&
        h("p", { className: "warning" }, "The review has gone on since. Write it again."),
      h("p", {}, "To write it again next time, run:", code("command-next", job.command)),
    ],
  ];
  const hasBoxes = state.overview.box_classes.length > 0;
  return [
    h("h1", {}, "Write the dataset"),
    h("div", { id: "job" }, result),
    outlook(form.auto),
    h("div", {}, waitingMarks()),
    h(
      "div",
      { id: "form", key: "form" },
      field(
        "out",
        `Destination: a folder, ${hasBoxes ? "or for COCO a .json file" : "a .csv file or a .parquet file"}`,
        form.out,
        (out) => change({ out }),
      ),
      !hasBoxes && share("val", "Hold out for validation, in %"),
      !hasBoxes && share("test", "Hold out for testing, in %"),
      tick("auto", "Make the automatic changes too (--auto)"),
      tick("overwrite", "Replace the destination, if nlclean wrote it (--overwrite)"),
      carried && tick("as_before", `Keep the last run's other flags: ${carried}`),
    ),
    h("p", {}, "This command does the same:", code("command", command)),
    decided &&
      state.overview.labels.length > 0 &&
      h(
        "p",
        {},
        "To let your answers correct other labels too, first run your audit or clean again, and add:",
        code("command-again", decisions),
      ),
  ];
}

export function commands() {
  const disabled = !state.finish || state.finish.job.state === "running";
  return [{ id: "write", key: "W", text: "Write the dataset", main: true, disabled, run: write }];
}

function write() {
  if (![...document.querySelectorAll("#form input")].every((input) => input.reportValidity()))
    return;
  const [{ form }, shown] = [state.finish, state.status.edition];
  const send = async () => {
    say("");
    await post("finish", form, { shown }).catch((error) => report("Not written", error));
    await refresh();
    document.querySelector("main").scrollTo(0, 0);
  };
  inLine(send, true);
}

function change(values) {
  const form = { ...state.finish.form, ...values };
  sessionStorage.setItem(formKey(), JSON.stringify(form));
  update({ finish: { ...state.finish, form } });
  inLine(() => state.finish && loadFinish());
}

function field(id, text, defaultValue, typed, rules = { required: true }) {
  const oninput = ({ target }) => typed(target.value);
  const after = (node, isNew) => isNew && Object.assign(node, { value: defaultValue });
  return h("label", { className: id }, text, h("input", { id, oninput, after, ...rules }));
}

// The form holds the shares as --split takes them, under the names that the last clean gave.
function share(role, text) {
  const parts = () => state.finish.form.split.split(",").filter(Boolean);
  const isOwn = (part) => /^test/i.test(part) === (role === "test");
  const [name, value] = (parts().find(isOwn) ?? role).split("=");
  const typed = (size) => {
    const own = size ? [`${name}=${Number(size)}%`] : [];
    const others = parts().filter((part) => !isOwn(part));
    change({ split: (role === "test" ? [...others, ...own] : [...own, ...others]).join() });
  };
  return field(role, text, inPercent(value), typed, SHARE);
}

const inPercent = (share = "") =>
  share.endsWith("%") ? share.slice(0, -1) : share && Number((100 * share).toPrecision(8));

function tick(id, text) {
  const onchange = ({ target }) => change({ [id]: target.checked });
  const box = h("input", { id, type: "checkbox", checked: state.finish.form[id], onchange });
  return h("label", {}, box, ` ${text}`);
}
