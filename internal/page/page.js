"use strict";

const byId = (id) => document.getElementById(id);

// The daemon renders and escapes every fragment.
async function fragment(path, options) {
  const response = await fetch(new URL(path, location.origin + location.pathname), options);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

async function renew() {
  const overview = byId("overview");
  const scrolling = () => [...overview.querySelectorAll(".list, .scroll")];
  try {
    if (!document.hidden && getSelection().isCollapsed) {
      const html = await fragment("page/overview");
      const places = scrolling().map((box) => [box.scrollLeft, box.scrollTop]);
      overview.innerHTML = html;
      scrolling().forEach((box, i) => box.scrollTo(...(places[i] ?? [0, 0])));
      byId("offline").hidden = true;
    }
  } catch {
    byId("offline").hidden = false;
  }
  setTimeout(renew, 2000);
}

async function answer(body) {
  try {
    byId("answer").innerHTML = await fragment("page/answer", { method: "POST", body });
  } catch (error) {
    byId("answer").textContent = error.message;
  }
}

byId("try").addEventListener("submit", (event) => {
  event.preventDefault();
  answer(byId("record").value);
});
byId("picture").addEventListener("change", (event) => event.target.files[0] && answer(event.target.files[0]));
setTimeout(renew, 2000);
