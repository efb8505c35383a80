import { errorAt, type Problem } from '../../../domain/plan/task.ts';
import { normalizeKey } from '../fields/status-words.ts';
import type { DataNode, MapEntry, MapNode } from './node.ts';

/** The keys accepted for each field, without case or punctuation. The first key present wins. */
export const ALIASES = {
  id: ['id', 'taskid', 'storyid'],
  title: ['title', 'name', 'task', 'summary', 'subject'],
  name: ['name'],
  status: ['status', 'state'],
  done: ['passes', 'completed', 'complete', 'done', 'passed', 'iscompleted', 'isdone'],
  started: ['started', 'inprogress'],
  skipped: ['skipped'],
  blocked: ['blocked'],
  description: ['description', 'details', 'body', 'story'],
  notes: ['notes', 'rationale'],
  dependsOn: ['dependson', 'dependencies', 'dependency', 'depends', 'blockedby'],
  parentId: ['parentid', 'parent'],
  priority: ['priority'],
  size: ['size', 'points', 'storypoints', 'tier'],
  stage: ['parallelgroup'],
  verify: [
    'validation',
    'suggestedvalidationcommand',
    'verify',
    'verification',
    'validationcommand',
    'verifycommand',
    'testcommand',
  ],
  command: ['command', 'cmd', 'run'],
  expect: ['expect', 'expected'],
  acceptance: ['acceptance', 'acceptancecriteria', 'donecriteria'],
  constraints: ['constraints', 'guardrails'],
  context: ['context', 'files', 'relevantfiles'],
  files: ['files', 'relevantfiles'],
  blocker: ['blocker'],
  subtasks: ['subtasks'],
  testStrategy: ['teststrategy'],
  crew: ['crew', 'agent'],
  mode: ['mode', 'type', 'taskmode', 'tasktype'],
} as const;

/** Keys in which other tools record their own runs. They would mislead an agent, so prompts omit them. */
const IGNORED_KEYS = [
  'lastverifierresult',
  'lastreconciliationwarning',
  'mutationcount',
  'version',
  'schema',
];

export type TaskFieldName = keyof typeof ALIASES;

/** Reads the fields of one entry of a task list, and collects a problem for each field of the wrong type. */
export class FieldReader {
  readonly problems: Problem[] = [];
  private readonly entries = new Map<string, MapEntry>();
  private readonly consumed = new Set<MapEntry>();

  constructor(
    readonly map: MapNode,
    private readonly source: string,
    readonly lineAt: (offset: number) => number,
  ) {
    for (const entry of map.entries) {
      const name = normalizeKey(entry.key);
      const duplicate = this.entries.get(name);
      if (!duplicate) this.entries.set(name, entry);
      else if (
        duplicate.key === entry.key &&
        !entry.inherited &&
        this.raw(duplicate.value) !== this.raw(entry.value)
      ) {
        this.refuse(entry, `contradicts the same key on line ${lineAt(duplicate.start)}`);
      }
    }
  }

  entry(field: TaskFieldName): MapEntry | undefined {
    const present = ALIASES[field].flatMap((name) => this.entries.get(name) ?? []);
    const entry = present.find(({ value }) => value.kind !== 'scalar' || value.value !== null) ?? present[0];
    if (entry) this.consumed.add(entry);
    return entry;
  }

  /** Keeps fields out of `rest`. The names have no case or punctuation. */
  ignore(names: readonly string[]): void {
    for (const entry of names.flatMap((name) => this.entries.get(name) ?? [])) this.consumed.add(entry);
  }

  /** Returns the fields not read so far, as text. ralph does not use them, but they may help the agent. */
  rest(): string[] {
    return [...this.entries]
      .filter(([name, entry]) => !this.consumed.has(entry) && !IGNORED_KEYS.includes(name))
      .flatMap(([, { key, value }]) => {
        const items =
          value.kind === 'list'
            ? value.items.map((item) => `\n- ${this.words(item)}`).join('')
            : ` ${this.words(value)}`;
        return items.trim() === '' ? [] : `${key}:${items}`;
      });
  }

  nested(map: MapNode): FieldReader {
    return new FieldReader(map, this.source, this.lineAt);
  }

  refuse(entry: MapEntry, problem: string): void {
    this.problems.push(errorAt(this.lineAt(entry.start), `"${entry.key}" ${problem}`));
  }

  raw(node: DataNode): string {
    return this.source
      .slice(node.start, Math.min(node.end, node.start + 20_000))
      .replace(/\r\n?/g, '\n')
      .trim();
  }

  /**
   * Returns a node as text. Numbers keep their source spelling, so that the ids 1.1 and 1.10 stay distinct.
   */
  words(node: DataNode): string {
    if (node.kind !== 'scalar' || typeof node.value === 'number') return this.raw(node);
    return String(node.value ?? '')
      .replace(/\r\n?/g, '\n')
      .trim();
  }

  /** Reads a field that must be a single value. */
  text(field: TaskFieldName): string {
    const entry = this.entry(field);
    if (entry && entry.value.kind !== 'scalar')
      this.refuse(entry, 'must be a single value, not a list or an object');
    return entry?.value.kind === 'scalar' ? this.words(entry.value) : '';
  }

  /** Reads a list field. A single value counts as a list of one. */
  texts(field: TaskFieldName): string[] {
    const node = this.entry(field)?.value;
    const items = node?.kind === 'list' ? node.items : node ? [node] : [];
    return items.map((item) => this.words(item)).filter(Boolean);
  }

  /** Reads task ids, written as one id, a list of ids, or a list of objects with an id. */
  references(field: TaskFieldName): string[] {
    const node = this.entry(field)?.value;
    if (node?.kind !== 'list') return this.texts(field);
    const ids = node.items.map((item) =>
      item.kind === 'map' ? this.nested(item).text('id') || this.raw(item) : this.words(item),
    );
    return [...new Set(ids.filter(Boolean))];
  }

  /**
   * Reads a boolean field. Returns undefined if the field is absent or holds something else, such as a date.
   */
  flag(field: TaskFieldName): boolean | undefined {
    const node = this.entry(field)?.value;
    const word = node?.kind === 'scalar' ? this.words(node).toLowerCase() : undefined;
    if (word === undefined) return undefined;
    return /^(?:true|yes|1)$/.test(word) ? true : /^(?:false|no|0|)$/.test(word) ? false : undefined;
  }
}
