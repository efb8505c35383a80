import type { PlanAtGate } from '../../api/pipeline/gate.ts';
import { paint, plain } from './terminal.ts';

/** The PRD, and each task with its dependencies, criteria and check. */
export function gateLines({ prd, tasks }: PlanAtGate): string[] {
  return [
    ...(prd?.trim() ? [plain(prd.trim()), ''] : []),
    ...tasks.flatMap(({ id, title, dependsOn, criteria, verify }) => [
      `  ${paint('bold', id)} ${plain(title)}${dependsOn.length > 0 ? paint('dim', ` (after ${dependsOn.join(', ')})`) : ''}`,
      ...criteria.map((criterion) => `     - ${plain(criterion)}`),
      ...(verify ? [paint('cyan', `     $ ${verify}`)] : []),
    ]),
  ];
}
