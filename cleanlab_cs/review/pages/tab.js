// This tab's name, under which the server keeps its undo. Each open tab holds a lock on its name,
// so a duplicated tab gets another, and a tab that is opened again takes over a closed one's.

localStorage.browser ??= Math.random().toString(36).slice(2);

function claim(name, options) {
  return new Promise((resolve) => {
    const hold = (lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    };
    navigator.locks.request(name, options, hold).catch(() => resolve(false));
  });
}

async function freeName() {
  // After a reload, the page that came before takes a moment to let go.
  const own = sessionStorage.tab;
  if (own && (await claim(own, { signal: AbortSignal.timeout(500) }))) return own;
  for (let place = 1; ; place++) {
    const name = `${localStorage.browser}-${place}`;
    if (await claim(name, { ifAvailable: true })) return name;
  }
}

export const tab = await freeName();
sessionStorage.tab = tab;
