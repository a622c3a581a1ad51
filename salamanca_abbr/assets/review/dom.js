// Making elements. The book's text reaches the screen only as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// The page is drawn anew after a click on any element that has an action.
export const withAction = (node, action) => Object.assign(node, { action });

export const count = (number) => number.toLocaleString("en");
export const percent = (odds) =>
  odds >= 0.995 ? ">99%" : odds < 0.005 ? "<1%" : `${Math.round(odds * 100)}%`;

// Scrolls `list` no further than it takes to show `node`, and `margin` pixels round it.
export function reveal(list, node, margin = 0) {
  if (!node) return;
  const [outer, inner] = [list.getBoundingClientRect(), node.getBoundingClientRect()];
  list.scrollTop += Math.min(Math.max(0, inner.bottom + margin - outer.bottom), inner.top - outer.top);
}
