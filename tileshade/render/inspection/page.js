"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

// Strings among the children become text nodes, so names from files are never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const row = (name, value) => make("label", { className: "row" }, make("span", {}, name), value);
const faint = (text) => make("span", { className: "faint" }, text);

function warn(text) {
  if ($("alert").textContent === text) return;
  $("alert").textContent = text;
  $("alert").hidden = !text;
}

$("title").textContent = data.title;
document.title = `${data.title} · tileshade`;
