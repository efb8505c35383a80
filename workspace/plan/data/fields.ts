import { errorAt, type Problem } from '../../../domain/task.ts';
import { plainName } from '../status-words.ts';
import type { DataNode, Entry, MapNode } from './node.ts';

/** The names that each field goes by, without case or punctuation. The first one present wins. */
export const ALIASES = {
  id: ['id', 'taskid', 'storyid', 'key'],
  title: ['title', 'name', 'task', 'summary', 'subject'],
  status: ['status', 'state'],
  done: ['passes', 'completed', 'complete', 'done', 'passed', 'iscompleted', 'isdone'],
  skipped: ['skipped'],
  blocked: ['blocked'],
  description: ['description', 'details', 'body', 'story'],
  notes: ['notes', 'rationale'],
  steps: ['steps'],
  dependsOn: ['dependson', 'dependencies', 'dependency', 'depends', 'blockedby'],
  parentId: ['parentid', 'parent'],
  priority: ['priority'],
  verify: [
    'validation',
    'suggestedvalidationcommand',
    'verify',
    'validationcommand',
    'verifycommand',
    'testcommand',
  ],
  acceptance: ['acceptance', 'acceptancecriteria', 'donecriteria'],
  constraints: ['constraints', 'guardrails'],
  context: ['context', 'files', 'relevantfiles'],
  blocker: ['blocker'],
  mode: ['mode', 'type', 'taskmode', 'tasktype'],
  tier: ['tier'],
  risks: ['writerisklabels'],
} as const;

export type Field = keyof typeof ALIASES;

/** Reads the fields of one entry of a task list, noting those of the wrong shape. */
export class Fields {
  readonly problems: Problem[] = [];
  private readonly entries = new Map<string, Entry>();

  constructor(
    readonly map: MapNode,
    private readonly source: string,
    readonly lineAt: (offset: number) => number,
  ) {
    for (const entry of map.entries) {
      const name = plainName(entry.key);
      const twin = this.entries.get(name);
      if (!twin) this.entries.set(name, entry);
      else if (twin.key === entry.key && this.raw(twin.value) !== this.raw(entry.value)) {
        this.refuse(entry, `contradicts the same key on line ${lineAt(twin.start)}`);
      }
    }
  }

  entry(field: Field): Entry | undefined {
    const present = ALIASES[field].flatMap((name) => this.entries.get(name) ?? []);
    return present.find(({ value }) => value.kind !== 'scalar' || value.value !== null) ?? present[0];
  }

  refuse(entry: Entry, problem: string): void {
    this.problems.push(errorAt(this.lineAt(entry.start), `"${entry.key}" ${problem}`));
  }

  raw(node: DataNode): string {
    return this.source.slice(node.start, node.end).trim();
  }

  /** A number is kept as it was typed, so that the ids 1.1 and 1.10 stay apart. */
  private words(node: DataNode): string {
    if (node.kind !== 'scalar' || typeof node.value === 'number') return this.raw(node);
    return String(node.value ?? '')
      .replace(/\r\n?/g, '\n')
      .trim();
  }

  /** A single value. */
  text(field: Field): string {
    const entry = this.entry(field);
    if (entry && entry.value.kind !== 'scalar')
      this.refuse(entry, 'must be a single value, not a list or an object');
    return entry?.value.kind === 'scalar' ? this.words(entry.value) : '';
  }

  /** A list, of which a lone value is the only item. */
  texts(field: Field): string[] {
    const node = this.entry(field)?.value;
    const items = node?.kind === 'list' ? node.items : node ? [node] : [];
    return items.map((item) => this.words(item)).filter(Boolean);
  }

  /** Task ids: a list, a comma-separated string, or objects that each name one. */
  references(field: Field): string[] {
    const node = this.entry(field)?.value;
    if (node?.kind !== 'list') return this.texts(field);
    const ids = node.items.map((item) =>
      item.kind === 'map'
        ? new Fields(item, this.source, this.lineAt).text('id') || this.raw(item)
        : this.words(item),
    );
    return [...new Set(ids.filter(Boolean))];
  }

  /** Undefined when the field is absent, or holds something else, such as a date. */
  flag(field: Field): boolean | undefined {
    const node = this.entry(field)?.value;
    const word = node?.kind === 'scalar' ? this.words(node).toLowerCase() : undefined;
    if (word === undefined) return undefined;
    return /^(?:true|yes|1)$/.test(word) ? true : /^(?:false|no|0|)$/.test(word) ? false : undefined;
  }
}
