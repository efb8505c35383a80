import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { errorAt, type Problem } from '../../../domain/plan/task.ts';
import { keepJsonFormatted } from '../../formatters/json.ts';
import { type Documents, MAX_NESTING, type ParsedPlan, type PlanOrigin, unparsablePlan } from '../format.ts';
import { lineFinder } from '../text-edits.ts';
import { jsonSyntax } from './json-syntax.ts';
import type { DataNode } from './node.ts';
import { readTaskList } from './task-list.ts';

export function readJsonPlan(documents: Documents, tool: PlanOrigin['tool']): ParsedPlan {
  // Replace a BOM with a space rather than removing it, so that offsets still match the file.
  const text = documents.plan.replace(/^\uFEFF/, ' ');
  const tooDeep = nestingProblem(text);
  if (tooDeep) return unparsablePlan('json', documents, tooDeep);

  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (tree && !error)
    return keepingFormat(documents, readTaskList(documents, toNode(tree), jsonSyntax(text), tool));
  const cause = error
    ? printParseErrorCode(error.error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase()
    : 'it is empty';
  const quotes = /[“”]/.test(text.slice(error?.offset, (error?.offset ?? 0) + 1)) ? ' (a curly quote)' : '';
  const line = lineFinder(text)(error?.offset ?? 0);
  return unparsablePlan('json', documents, errorAt(line, `this is not valid JSON: ${cause}${quotes}`));
}

/** An edit can make a line too long, and the plan would then fail the project's format check. */
function keepingFormat(before: Documents, parsed: ParsedPlan): ParsedPlan {
  const format = (edited: Documents): Documents => ({
    ...edited,
    plan: keepJsonFormatted(before.plan, edited.plan),
  });
  return {
    ...parsed,
    mark: (marks) => format(parsed.mark(marks)),
    add: (task) => format(parsed.add(task)),
    clarify: (taskId, text) => format(parsed.clarify(taskId, text)),
  };
}

function nestingProblem(text: string): Problem | undefined {
  let depth = 0;
  let problem: Problem | undefined;
  const open = (_offset: number, _length: number, line: number): void => {
    if (++depth <= MAX_NESTING) return;
    problem = errorAt(line + 1, `values are nested more than ${MAX_NESTING} deep`);
    throw new RangeError(problem.message);
  };
  const close = (): void => void depth--;
  try {
    visit(text, { onObjectBegin: open, onArrayBegin: open, onObjectEnd: close, onArrayEnd: close });
  } catch (error) {
    if (!problem) throw error;
  }
  return problem;
}

function toNode(node: Node): DataNode {
  const span = { start: node.offset, end: node.offset + node.length };
  const children = node.children ?? [];
  if (node.type === 'array') return { kind: 'list', ...span, items: children.map(toNode) };
  if (node.type !== 'object') return { kind: 'scalar', ...span, value: node.value };
  const entries = children.flatMap(({ children: [key, value] = [] }) =>
    key && value ? { key: String(key.value), start: key.offset, value: toNode(value) } : [],
  );
  return { kind: 'map', ...span, entries };
}
