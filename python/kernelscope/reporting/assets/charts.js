// Plotly draws these. The legends are buttons of the page, as Plotly's can't be reached by keyboard.
const COLOUR_COUNT = 8;
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross"];
const MOST_SERIES = 40;

const cssValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const seriesColour = (at) => `--series-${at % COLOUR_COUNT}`;

// Plotly reads a subset of HTML in every text.
const asText = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const hoverText = (lines) => lines.filter(Boolean).map(asText).join("<br>");

// Keeps both ends, as a label's range is at one and its kernel or config at the other.
function shortened(text, most) {
  const half = Math.floor(most / 2);
  return text.length > most ? `${text.slice(0, half - 1)}\u2026${text.slice(-half)}` : text;
}

function errorBars(values, intervals, color) {
  return {
    visible: intervals.some(Boolean),
    array: intervals.map((ends, at) => ends && ends[1] - values[at]),
    arrayminus: intervals.map((ends, at) => ends && values[at] - ends[0]),
    color,
    thickness: 1.4,
    width: 4,
  };
}

function axis(title, options) {
  return {
    title: { text: asText(title), standoff: 10 },
    gridcolor: cssValue("--line"),
    linecolor: cssValue("--line"),
    zeroline: false,
    automargin: true,
    ticklabelstandoff: 4,
    exponentformat: "SI",
    ...options,
  };
}

function logAxis(title, low, high) {
  const ticks = high / low > 1000 ? { dtick: 1 } : high / low > 8 ? { dtick: "D2" } : {};
  return axis(title, { type: "log", minorloglabels: "complete", ...ticks });
}

class Chart {
  // `describe(chart)` gives {traces, layout}. It is asked again when the theme or the width changes.
  constructor(label, describe) {
    this.describe = describe;
    this.hidden = new Set();
    this.plot = element("div", { class: "plot", role: "group", "aria-label": label });
    this.legend = element("div", { class: "legend" });
    document.addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => {
      if (this.plot.clientWidth !== this.width) requestAnimationFrame(() => this.draw());
    }).observe(this.plot);
  }

  get isNarrow() {
    return this.width < 560;
  }

  setSeries(names) {
    const toggle = (name, entry) => {
      if (!this.hidden.delete(name)) this.hidden.add(name);
      entry.setAttribute("aria-pressed", !this.hidden.has(name));
      this.draw();
    };
    const entries = names.slice(0, MOST_SERIES).map((name, at) =>
      button(
        {
          "aria-pressed": !this.hidden.has(name),
          onclick: (event) => toggle(name, event.currentTarget),
        },
        swatch(`var(${seriesColour(at)})`),
        name,
      ),
    );
    const rest = names.length - entries.length;
    this.legend.replaceChildren(...entries, rest ? `and ${rest} more` : "");
  }

  series(name, at) {
    const color = cssValue(seriesColour(at));
    const symbol = SYMBOLS[Math.floor(at / COLOUR_COUNT) % SYMBOLS.length];
    const marker = { color, symbol, size: 7 };
    return {
      visible: !this.hidden.has(name),
      hoverinfo: "text",
      line: { color, width: 2 },
      marker,
    };
  }

  draw() {
    this.width = this.plot.clientWidth;
    if (!this.width) return;
    const { traces, layout } = this.describe(this);
    const font = { family: cssValue("--sans"), size: 12, color: cssValue("--muted") };
    const common = {
      width: this.width,
      height: this.isNarrow ? 300 : 360,
      margin: { l: 8, r: 16, t: 24, b: 8 },
      paper_bgcolor: cssValue("--card"),
      plot_bgcolor: cssValue("--card"),
      font,
      showlegend: false,
      hovermode: "closest",
      hoverlabel: {
        align: "left",
        bgcolor: cssValue("--card"),
        font: { ...font, color: cssValue("--ink") },
      },
      // A finger on a chart should scroll the page.
      dragmode: this.isNarrow ? false : "zoom",
    };
    const modeBarButtons = [["toImage", "resetScale2d"]];
    Plotly.react(
      this.plot,
      traces,
      { ...common, ...layout },
      { displaylogo: false, typesetMath: false, modeBarButtons },
    );
  }
}

// Times and sizes that span a wide range read best on a logarithmic axis.
function suitsLog(values) {
  const least = Math.min(...values);
  return least > 0 && Math.max(...values) / least >= 10;
}

class SweepChart {
  constructor(sweep) {
    this.sweep = sweep;
    this.choices = sweep.parameters.map((_, at) =>
      unique(sweep.points.map((point) => point.at[at])),
    );
    this.varied = [...this.choices.keys()].filter((at) => this.choices[at].length > 1);
    const merit = (at) => this.choices[at].length + (sweep.parameters[at].numeric ? 1e6 : 0);
    this.metric = 0;
    this.chart = new Chart("The sweep. The table below has its values.", () => this.describe());
    this.controls = element("div", { class: "controls" });
    this.log = element("input", { type: "checkbox", onchange: () => this.chart.draw() });
    this.pins = element("span", { class: "pins" });
    this.addControls();
    this.setAxis([...this.varied].sort((a, b) => merit(b) - merit(a))[0]);
  }

  addControls() {
    const { metrics, parameters } = this.sweep;
    const names = metrics.map(({ name }) => name);
    const setMetric = (at) => {
      this.metric = at;
      this.update();
    };
    this.controls.append(menu("Metric", names, 0, setMetric));
    if (this.varied.length > 1) {
      const options = this.varied.map((at) => parameters[at].name);
      this.axisMenu = menu("Across", options, 0, (at) => this.setAxis(this.varied[at]));
      this.controls.append(this.axisMenu);
    }
    this.controls.append(this.pins, element("label", {}, this.log, "Log scale"));
  }

  // Each other parameter makes more series, unless it is pinned to a value.
  setAxis(across) {
    this.across = across;
    if (this.axisMenu) this.axisMenu.lastChild.selectedIndex = this.varied.indexOf(across);
    this.others = this.varied.filter((at) => at !== across);
    this.pinned = new Map();
    let count = unique(this.sweep.points.map(({ series }) => series)).length;
    const menus = this.others.map((at) => {
      const values = this.choices[at];
      if (count * values.length <= COLOUR_COUNT) count *= values.length;
      else this.pinned.set(at, values[0]);
      const pin = (option) => {
        if (option) this.pinned.set(at, values[option - 1]);
        else this.pinned.delete(at);
        this.update();
      };
      return menu(this.sweep.parameters[at].name, ["(all)", ...values], +this.pinned.has(at), pin);
    });
    this.pins.replaceChildren(...menus);
    this.update();
  }

  setting(point, at) {
    return `${this.sweep.parameters[at].name}=${point.at[at]}`;
  }

  update() {
    const isPinned = (point) => [...this.pinned].every(([at, value]) => point.at[at] === value);
    this.points = this.sweep.points.filter((one) => one.metric === this.metric && isPinned(one));
    const free = this.others.filter((at) => !this.pinned.has(at));
    const nameOf = (point) =>
      [point.series, ...free.map((at) => this.setting(point, at))].join(", ");
    this.groups = groupBy(this.points, nameOf);
    // A bar's length means nothing on a logarithmic axis.
    this.log.checked = this.isNumeric && suitsLog(this.points.map(({ mean }) => mean));
    this.chart.setSeries([...this.groups.keys()]);
    this.chart.draw();
  }

  get isNumeric() {
    return this.sweep.parameters[this.across]?.numeric;
  }

  position(point) {
    const label = point.at[this.across] ?? point.series;
    return this.isNumeric ? Number(label) : asText(label);
  }

  trace([name, unordered], at) {
    const byPosition = (a, b) => this.position(a) - this.position(b);
    const points = this.isNumeric ? [...unordered].sort(byPosition) : unordered;
    const style = this.chart.series(name, at);
    const y = points.map(({ mean }) => mean);
    const intervals = points.map(({ interval }) => interval);
    const settings = (point) => this.varied.map((one) => this.setting(point, one)).join(", ");
    return {
      ...style,
      ...(this.isNumeric ? { mode: "lines+markers" } : { type: "bar" }),
      x: points.map((point) => this.position(point)),
      y,
      error_y: errorBars(y, intervals, this.isNumeric ? style.line.color : cssValue("--ink")),
      hovertext: points.map((point) => hoverText([point.series, settings(point), ...point.text])),
    };
  }

  xAxis() {
    const title = this.sweep.parameters[this.across]?.name ?? "";
    if (!this.isNumeric) return axis(title, { type: "category", showgrid: false });
    const values = unique(this.points.map((point) => this.position(point)));
    const type = suitsLog(values) ? "log" : "linear";
    const ticks = values.length <= 12 ? { tickvals: values, ticktext: values.map(String) } : {};
    return axis(title, { type, ...ticks });
  }

  describe() {
    const { name, unit } = this.sweep.metrics[this.metric];
    const means = this.points.map(({ mean }) => mean);
    const title = unit || shortened(name, 40);
    const yaxis = this.log.checked
      ? logAxis(title, Math.min(...means), Math.max(...means))
      : axis(title, { type: "linear", rangemode: "tozero" });
    const barmode = this.across === undefined ? "overlay" : "group";
    return {
      traces: [...this.groups].map((group, at) => this.trace(group, at)),
      layout: { xaxis: this.xAxis(), yaxis, barmode, bargap: 0.35 },
    };
  }
}

function sweepWidget(sweep) {
  const { controls, chart } = new SweepChart(sweep);
  const omitted = omission(sweep.omitted, "points");
  return element("div", { class: "card" }, controls, chart.plot, chart.legend, omitted);
}

function roofLine(x, y, isUsed, label) {
  const line = { color: cssValue(isUsed ? "--ink" : "--faint"), width: isUsed ? 2 : 1 };
  return { x, y, mode: "lines", line, hoverinfo: "text", hovertext: asText(label) };
}

function describeRoofline({ memory, ceilings, points }, groups, chart) {
  const top = ceilings.at(-1).peak;
  const left = Math.min(0.1, ...points.map(({ x }) => x / 3));
  const right = Math.max((100 * top) / memory.peak, ...points.map(({ x }) => x * 10));
  const bottom = Math.min(left * memory.peak, ...points.map(({ y }) => y / 3));
  const label = (text, x, y, isUsed) => ({
    text: asText(text),
    x: Math.log10(x),
    y: Math.log10(y),
    xanchor: "right",
    yanchor: "bottom",
    showarrow: false,
    borderpad: 0,
    font: { size: 11, color: cssValue(isUsed ? "--ink" : "--muted") },
  });
  const labelled = ceilings.filter(({ used }) => used || !chart.isNarrow);
  const middle = Math.sqrt((left * top) / memory.peak);
  const traces = [
    ...ceilings.map((one) =>
      roofLine([one.peak / memory.peak, right], [one.peak, one.peak], one.used, one.label),
    ),
    roofLine([left, top / memory.peak], [left * memory.peak, top], true, memory.label),
    ...[...groups].map(([name, own], at) => {
      const style = chart.series(name, at);
      return {
        ...style,
        mode: "markers",
        marker: { ...style.marker, size: 11, line: { color: cssValue("--card"), width: 1.5 } },
        x: own.map(({ x }) => x),
        y: own.map(({ y }) => y),
        hovertext: own.map(({ text }) => hoverText(text)),
      };
    }),
  ];
  const ranged = (title, low, high) => ({
    ...logAxis(title, low, high),
    range: [low, high].map(Math.log10),
    dtick: chart.isNarrow ? 2 : 1,
  });
  const layout = {
    height: chart.isNarrow ? 380 : 480,
    xaxis: ranged("Operations per byte", left, right),
    yaxis: { ...ranged("Top/s", bottom, 3 * top), exponentformat: "none" },
    annotations: [
      chart.isNarrow
        ? { ...label(memory.label, left * 4, left * memory.peak, true), xanchor: "left" }
        : label(memory.label, middle, middle * memory.peak, true),
      ...labelled.map((one) => label(one.label, right, one.peak, one.used)),
    ],
  };
  return { traces, layout };
}

function rooflineWidget(roofline) {
  const groups = groupBy(roofline.points, ({ series }) => series);
  const describe = (chart) => describeRoofline(roofline, groups, chart);
  const chart = new Chart("The roofline. The table below has its values.", describe);
  chart.setSeries([...groups.keys()]);
  const title = element("div", { class: "controls" }, element("h3", {}, roofline.gpu));
  const omitted = omission(roofline.omitted, "points");
  return element("div", { class: "card" }, title, chart.plot, chart.legend, omitted);
}

function describeRatios({ points, margin }, chart) {
  const colours = { slower: "--bad", faster: "--good", higher: "--accent", lower: "--accent" };
  const traces = points.map(({ ratio, interval, verdict, text }, at) => {
    const color = cssValue(colours[verdict] ?? "--muted");
    const error_x = errorBars([ratio], [interval], color);
    const hover = { hoverinfo: "text", hovertext: hoverText(text) };
    return { x: [ratio], y: [at], mode: "markers", marker: { color, size: 9 }, error_x, ...hover };
  });
  const across = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const ends = points.flatMap(({ ratio, interval }) => interval ?? ratio);
  const layout = {
    height: 90 + 26 * points.length,
    xaxis: axis("New over old", { type: suitsLog([1, ...ends]) ? "log" : "linear" }),
    yaxis: axis("", {
      range: [points.length - 0.5, -0.5],
      tickvals: [...points.keys()],
      ticktext: points.map(({ label }) => asText(shortened(label, chart.isNarrow ? 20 : 56))),
    }),
    shapes: [
      {
        ...across,
        type: "rect",
        x0: Math.max(1 - margin, 0.01),
        x1: 1 + margin,
        fillcolor: cssValue("--line"),
        line: { width: 0 },
      },
      { ...across, type: "line", x0: 1, x1: 1, line: { color: cssValue("--muted"), width: 1 } },
    ],
  };
  return { traces, layout };
}

function ratiosWidget(ratios) {
  const describe = (chart) => describeRatios(ratios, chart);
  const chart = new Chart("The ratios. The table below has their values.", describe);
  return element("div", { class: "card" }, chart.plot, omission(ratios.omitted, "smaller changes"));
}
