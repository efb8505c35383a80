import { UserError } from '../../domain/errors.ts';
import { buildGraph, type TaskGraph } from '../../domain/graph.ts';
import { errorAt, type Problem } from '../../domain/task.ts';
import { plural } from '../../domain/text.ts';
import { readJsonPlan } from './data/json.ts';
import { type Documents, type PlanFormat, type Reading, unreadable } from './format.ts';

const FORMATS: PlanFormat[] = [readJsonPlan];

export const MAX_PLAN_BYTES = 16 << 20;
export const MAX_TASKS = 20_000;
const PROBLEMS_SHOWN = 10;

export interface Plan extends Reading {
  graph: TaskGraph;
  documents: Documents;
}

/** Reads a plan in whichever format it is. What is wrong with it is in `problems`. */
export function readPlan(documents: Documents, name: string): Plan {
  const reading = understand(documents, name);
  const graph = buildGraph(reading.tasks);
  const problems = [...reading.problems, ...graph.problems].sort((a, b) => a.line - b.line);
  return { ...reading, problems, graph, documents };
}

function understand(documents: Documents, name: string): Reading {
  const refuse = (message: string): Reading => unreadable('unknown', documents, errorAt(1, message));
  if (documents.plan.length > MAX_PLAN_BYTES)
    return refuse(`the plan is larger than ${MAX_PLAN_BYTES >> 20} MB; split it`);
  if (documents.plan.trim() === '') return refuse('the file is empty');
  for (const format of FORMATS) {
    const reading = format(documents, name);
    if (!reading) continue;
    if (reading.tasks.length > MAX_TASKS)
      return refuse(`the plan has more than ${plural(MAX_TASKS, 'task')}; split it`);
    if (reading.tasks.length > 0 || reading.problems.length > 0) return reading;
  }
  return refuse('there are no tasks in this file');
}

export function errorsOf(plan: Plan): Problem[] {
  return plan.problems.filter((problem) => problem.severity === 'error');
}

export function requireValid(plan: Plan, name: string): Plan {
  const errors = errorsOf(plan);
  if (errors.length === 0) return plan;
  const lines = errors.slice(0, PROBLEMS_SHOWN).map(({ line, message }) => `${name}:${line}: ${message}.`);
  if (errors.length > PROBLEMS_SHOWN) lines.push(`…and ${errors.length - PROBLEMS_SHOWN} more.`);
  throw new UserError(lines.join('\n'), 'Correct the plan; `ralph help plans` shows the accepted forms.');
}
