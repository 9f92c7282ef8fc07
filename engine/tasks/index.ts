export { runMap } from "./map.js";
export { runPlan } from "./plan.js";
export { runReduce } from "./reduce.js";
