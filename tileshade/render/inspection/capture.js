const steps = data.passes.flatMap((pass) => pass.draws.map((draw, number) => ({ pass, draw, number })));
const SO_FAR = "So far";
const milliseconds = (value) => (value === null ? "" : `${value.toFixed(2)} ms`);
let view = SO_FAR;
let current = steps.findLastIndex((step) => step.pass.name === "Scene");

function section(title, rows) {
  const entries = Object.entries(rows);
  return entries.length ? [make("h2", {}, title), ...entries.map(([name, value]) => row(name, make("span", {}, value)))] : [];
}

function texture([name, about, index]) {
  const source = data.swatches[index];
  const swatch = source ? make("img", { className: "swatch chequered", src: source, alt: "" }) : "";
  return [name, make("span", { className: "inline" }, swatch, about)];
}

function showLegend(map) {
  const scale = make("span", { className: "scale" });
  scale.style.background = `linear-gradient(to right, ${data.heat.map((color) => `rgb(${color})`)})`;
  $("legend").replaceChildren(...(map ? ["0", scale, map.most.toLocaleString()] : [`${current + 1} / ${steps.length}`]));
}

function show() {
  const step = steps[current];
  const map = data.maps[view];
  const soFar = step?.pass.draws.slice(step.number).find((draw) => draw.picture).picture;
  $("picture").src = map?.picture ?? (view === SO_FAR && soFar ? soFar : data.final);
  $("scrub").value = current;
  showLegend(map);
  for (const button of $("views").children) button.ariaPressed = button.textContent === view;
  steps.forEach((each) => (each.button.ariaPressed = each === step));
  if (!step) return;
  const { draw, pass } = step;
  const { Work, Triangles, ...rest } = draw.sections;
  const sections = { Work, Triangles, Textures: Object.fromEntries(draw.textures.map(texture)), ...rest, "The whole pass": pass.stages };
  $("details").replaceChildren(
    make("h3", {}, draw.name),
    faint(draw.material),
    make("p", { className: "note" }, draw.batch),
    ...Object.entries(sections).flatMap((entry) => section(...entry)),
  );
}

function choose(index) {
  current = Math.max(0, Math.min(index, steps.length - 1));
  view = SO_FAR;
  show();
}

const heading = ({ name, size, milliseconds: taken }) =>
  make("h2", {}, make("span", { className: "cut" }, name), faint(`${size.join("×")} · ${milliseconds(taken)}`));

steps.forEach((step, index) => {
  const { pass, draw, number } = step;
  if (number === 0) $("draws").append(heading(pass));
  const name = make("span", { className: "cut" }, draw.name);
  const material = make("small", { className: "cut" }, draw.material);
  step.button = make("button", { onclick: () => choose(index) }, faint(`${number}`), name, faint(milliseconds(draw.milliseconds)), material);
  $("draws").append(step.button);
});
for (const name of [SO_FAR, "Final", ...Object.keys(data.maps)]) {
  $("views").append(make("button", { onclick: () => ((view = name), show()) }, name));
}
$("scrub").max = steps.length - 1;
$("scrub").oninput = () => choose(+$("scrub").value);
document.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && steps.length && event.target !== $("scrub")) {
    event.preventDefault();
    choose(current + step);
    steps[current].button.scrollIntoView({ block: "nearest" });
  }
};
const total = data.passes.reduce((sum, pass) => sum + pass.milliseconds, 0);
$("summary").textContent = `${steps.length} ${steps.length === 1 ? "draw" : "draws"} · ${milliseconds(total)}`;
warn(data.explanation);
show();
$("draws").scrollTop = steps[current]?.button.offsetTop - $("draws").offsetTop - $("draws").clientHeight / 2;
