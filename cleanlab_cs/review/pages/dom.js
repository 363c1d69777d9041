// Drawing: descriptions from `h` are laid over the page, so that focus and clicks survive.
// Users' text only ever reaches the page as text nodes.

export function h(tag, properties, ...children) {
  const flat = children.flat(Infinity).filter((child) => child || child === 0);
  return { tag, properties: properties ?? {}, children: flat };
}

export function draw(parent, children) {
  children.forEach((child, at) => {
    const old = parent.childNodes[at];
    if (!child.tag) {
      if (old?.nodeType !== Node.TEXT_NODE) place(parent, new Text(child), old);
      else if (old.data !== String(child)) old.data = child;
      return;
    }
    // A new `key` makes a new element: an old photograph must never stand under new labels.
    const { key, after, ...properties } = child.properties;
    const fits = old?.localName === child.tag && old.drawn.key === key;
    const node = fits ? old : document.createElement(child.tag);
    const before = node.drawn?.properties ?? {};
    for (const name of Object.keys({ ...before, ...properties })) {
      if (before[name] !== properties[name]) node[name] = properties[name] ?? "";
    }
    node.drawn = { key, properties };
    if (!fits) place(parent, node, old);
    draw(node, child.children);
    after?.(node, !fits);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function place(parent, node, old) {
  if (old) old.replaceWith(node);
  else parent.append(node);
}
