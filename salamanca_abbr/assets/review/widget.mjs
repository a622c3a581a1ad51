// Shows the review page in JupyterLab, and sends each change of its decisions to the kernel.

function render({ model, el }) {
  el.innerHTML = model.get("frame");
  el.firstChild.dataset.linked = "true";
  el.firstChild.addEventListener("decisions", (event) => {
    model.set("decisions", event.detail);
    model.save_changes();
  });
}

export default { render };
