// The page has one state (state.js), drawn one way (frame.js), and changed by actions.js.
// The server says what each answer would do, so the page holds no rule about that.
import { draw } from "./dom.js";
import { frame } from "./frame.js";
import { listenToKeys } from "./keys.js";
import { followAddress } from "./loading.js";
import { watchServer } from "./polling.js";
import { watchTiles } from "./sight.js";
import { onChange } from "./state.js";

onChange(() => draw(document.getElementById("page"), frame()));
listenToKeys();
addEventListener("hashchange", followAddress);
followAddress();
watchServer();
watchTiles();
