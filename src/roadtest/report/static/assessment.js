// An assessment: filters on the plan's tree, each goal's coverage, and the links down to replays.

const goals = [...document.querySelectorAll(".goal")];
const stagesInPlan = [...new Set(goals.map((goal) => goal.dataset.stage))];

function filterGoals() {
  const [status, stage] = [byStatus.select.selectedIndex, stagesInPlan[byStage.select.selectedIndex - 1]];
  for (const goal of goals) {
    const fits = (!status || goal.classList.contains("met") === (status === 2)) && (!stage || goal.dataset.stage === stage);
    goal.classList.toggle("hidden", !fits);
  }
}

const byStatus = chooser("Goals", ["all", "not met", "met"], 0, filterGoals);
const byStage = chooser("Stage", ["all", ...stagesInPlan], 0, filterGoals);
byId("filters").append(byStatus.view, byStage.view);

for (const fold of document.querySelectorAll("[data-coverage]")) {
  const items = data.items.filter((item) => item.goal === Number(fold.dataset.coverage));
  fold.addEventListener("toggle", () => fold.append(...items.map(itemView)), { once: true });
}

for (const button of document.querySelectorAll("[data-replay]")) {
  button.onclick = () => {
    player.open(Number(button.dataset.replay));
    byId("replays").scrollIntoView();
  };
}

for (const link of document.querySelectorAll("a[href^='#goal-']")) {
  link.onclick = () => {
    const goal = document.querySelector(link.getAttribute("href"));
    goal.classList.remove("hidden");
    goal.open = true;
  };
}
