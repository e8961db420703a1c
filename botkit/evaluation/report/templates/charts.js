"use strict";

// The buttons are named one by one: Plotly's own set has one that uploads the chart.
const CHART_SETTINGS = { responsive: true, displaylogo: false, showTips: false, modeBarButtons: [["toImage", "resetScale2d"]] };

async function drawChart(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  await Plotly.newPlot(chart, data, layout, CHART_SETTINGS);
  if ("method" in chart.dataset) {
    chart.on("plotly_click", ({ points }) => listRange(chart.dataset.method, points[0].customdata));
  }
}

async function drawVisibleCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    if (chart.closest("[hidden]")) continue;
    // One that was hidden has missed any change of the window's size.
    await (chart.data ? Plotly.Plots.resize(chart) : drawChart(chart));
    // Lets the page answer its reader between charts.
    await new Promise((resume) => setTimeout(resume));
  }
}

document.getElementById("part")?.addEventListener("change", ({ target }) => {
  document.querySelectorAll(".part").forEach((part, at) => (part.hidden = at !== target.selectedIndex));
  drawVisibleCharts();
});

// There is no time to redraw for paper, so each chart is scaled to its column there.
addEventListener("beforeprint", () => {
  for (const layer of document.querySelectorAll(".main-svg[width]")) {
    const [width, height] = [layer.getAttribute("width"), layer.getAttribute("height")];
    layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
    layer.closest(".chart").style.setProperty("--shape", `${width} / ${height}`);
  }
});
addEventListener("afterprint", () => {
  for (const layer of document.querySelectorAll(".main-svg")) layer.removeAttribute("viewBox");
});

showTable()
  .catch((error) => (document.getElementById("count").textContent = `This browser cannot open the table: ${error}`))
  .then(drawVisibleCharts)
  .then(() => document.body.classList.add("ready"));
