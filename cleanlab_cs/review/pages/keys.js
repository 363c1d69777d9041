// The keyboard. A key does what the footer's button with that letter does.
import { commands } from "./frame.js";
import { select } from "./sight.js";
import { state, update } from "./state.js";

export function listenToKeys() {
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox])");
    // A held key would decide on images that nobody has seen.
    if (event.repeat && !typing && !event.key.startsWith("Arrow") && event.key !== "Tab")
      return event.preventDefault();
    if (typing && event.key === "Escape" && !state.dialog) event.target.blur();
    if (state.dialog?.kind === "zoom" && letterOf(event) === "Z") return update({ dialog: null });
    if (typing || state.dialog || event.ctrlKey || event.metaKey || event.altKey) return;
    const command = commands().find(({ key }) => key === letterOf(event));
    const tiles = [...document.querySelectorAll(".tile")];
    if (command) {
      event.preventDefault();
      if (!command.disabled) command.run();
    } else if (event.key.startsWith("Arrow") && tiles.length) {
      event.preventDefault();
      const across = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
      const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across };
      select(Math.min(state.cursor + moves[event.key], tiles.length - 1));
    }
  });
}

// On a layout with no Latin letters, the key's place stands in.
function letterOf({ key, code }) {
  return /^[a-z]$/i.test(key) ? key.toUpperCase() : key.length === 1 && code.match(/^Key(.)$/)?.[1];
}
