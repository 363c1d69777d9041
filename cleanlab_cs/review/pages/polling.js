// Catches up with other tabs, and comes back by itself after the server has stopped.
import { get, troubleOf } from "./api.js";
import { inLine, refresh } from "./loading.js";
import { say, state, update } from "./state.js";
import { tab } from "./tab.js";

const POLL = 1500; // milliseconds
const PATIENCE = 5000;

export function watchServer() {
  addEventListener("focus", checkServer);
  const again = () => setTimeout(() => checkServer().finally(again), POLL);
  again();
}

async function checkServer() {
  const known = state.status?.edition;
  let found;
  try {
    found = await get("version", {}, AbortSignal.timeout(PATIENCE));
  } catch (error) {
    return update({ trouble: troubleOf(error) });
  }
  const recovered = Boolean(state.trouble);
  if (recovered) update({ trouble: "", pictures: {} });
  if (recovered && state.message.text.startsWith("Not loaded")) say("");
  if (state.waiting || known !== state.status?.edition) return;
  const behind = found.edition !== known;
  if (behind && found.last.text && found.last.tab !== tab)
    say(`In another tab: ${found.last.text}`);
  if (behind || recovered || state.finish?.job.state === "running") await inLine(refresh);
}
