import { parseDocument, stringify } from 'yaml';
import * as z from 'zod';
import { oneLine } from '../../../domain/text.ts';
import { lineEnding } from '../text-edits.ts';

const FRONT_MATTER = /^(\uFEFF?---\r?\n)(.*?\r?\n)(---[ \t]*(?:\r?\n|$))/s;
const MAX_FRONT_MATTER = 20_000;
const CRITERIA_HEADING = /^(?:acceptance criteria|definition of done)/i;
const BOX = /^([-*] \[)[ xX](\] +)(?:#\d+ +)?(.*)/;
/** The comments with which Backlog.md marks its sections. */
const MARKER = /^<!-- [A-Z_:]+:(?:BEGIN|END) -->\s*$/;

const list = z
  .union([z.array(z.string()), z.string()])
  .optional()
  .transform((value) => [value ?? []].flat().filter((item) => !/^(?:null|~|)$/.test(item)));
const fieldsSchema = z.object({
  id: z.string().min(1),
  title: z.string().min(1),
  status: z.string().default(''),
  priority: z.string().default(''),
  ordinal: z.string().default(''),
  dependencies: list,
  parent_task_id: list,
  references: list.catch([]),
  documentation: list.catch([]),
  modified_files: list.catch([]),
});

export type TaskFile = z.infer<typeof fieldsSchema> & { criteria: string[]; description: string };

/** Parses one task's file, or says why it is not a task. */
export function parseTaskFile(text: string): TaskFile | { problem: string } {
  const [whole, , yaml] = FRONT_MATTER.exec(text.slice(0, MAX_FRONT_MATTER)) ?? [];
  if (!whole || !yaml) return { problem: 'it has no front matter' };
  // Backlog.md accepts an unquoted @name, which YAML does not. ralph does not use those fields.
  const valid = yaml.replace(/^(?:assignee|reporter):.*|^ *- @.*/gm, (line) => line.replaceAll('@', ''));
  const document = parseDocument(valid, { schema: 'failsafe', prettyErrors: false, logLevel: 'silent' });
  const [invalid] = document.errors;
  if (invalid) return { problem: `its front matter is not valid YAML (${oneLine(invalid.message, 80)})` };
  const { data, error } = fieldsSchema.safeParse(valuesOf(document));
  if (!data)
    return { problem: `its "${error.issues[0]?.path.join('.') || 'id'}" is missing or has the wrong type` };

  const lines = classifyLines(text.slice(whole.length));
  return {
    ...data,
    criteria: lines.flatMap(({ line, isCriterion }) => (isCriterion && BOX.exec(line)?.[3]?.trim()) || []),
    description: lines
      .filter(
        ({ line, isCriterion, isCriteriaHeading }) =>
          !isCriterion && !isCriteriaHeading && !MARKER.test(line),
      )
      .map(({ line }) => line.trimEnd())
      .join('\n')
      .replace(/\n{3,}/g, '\n\n')
      .trim()
      .replace(/^## Description\s*/, ''),
  };
}

/** The values of a YAML document, or undefined if its aliases cannot be resolved. */
function valuesOf(document: ReturnType<typeof parseDocument>): unknown {
  try {
    return document.toJS();
  } catch {
    return undefined;
  }
}

function classifyLines(body: string): { line: string; isCriterion: boolean; isCriteriaHeading: boolean }[] {
  let inCriteria = false;
  let inCode = false;
  return body.split('\n').map((line) => {
    if (/^\s*(?:```|~~~)/.test(line)) inCode = !inCode;
    if (MARKER.test(line)) inCode = false;
    const heading = inCode ? undefined : /^## +(.*)/.exec(line)?.[1];
    if (heading !== undefined) inCriteria = CRITERIA_HEADING.test(heading);
    return {
      line,
      isCriterion: inCriteria && !inCode && BOX.test(line),
      isCriteriaHeading: inCriteria && heading !== undefined,
    };
  });
}

const scalar = (value: string): string => stringify(value, { lineWidth: 0 }).trimEnd();

/** Sets a file's status. If `ticked` is given, also ticks or unticks its criteria. */
export function withStatus(text: string, status: string, ticked?: boolean): string {
  const [whole = '', opening = '', yaml = '', closing = ''] = FRONT_MATTER.exec(text) ?? [];
  const field = /^status:[ \t]*(["']?).*?([ \t]#.*)?$/m;
  const fields = field.test(yaml)
    ? yaml.replace(field, (_line, quote: string, comment = '') => {
        const keepsQuote = quote !== '' && !status.includes(quote);
        return `status: ${keepsQuote ? quote + status + quote : scalar(status)}${comment}`;
      })
    : `${yaml}status: ${scalar(status)}${lineEnding(text)}`;
  const body = classifyLines(text.slice(whole.length)).map(({ line, isCriterion }) =>
    isCriterion && ticked !== undefined ? line.replace(/\[.\]/, ticked ? '[x]' : '[ ]') : line,
  );
  return opening + fields + closing + body.join('\n');
}

/** A new task's file as `backlog task create` writes it, but with the blank lines and quotes that Prettier wants. */
export function newTaskFile(
  fields: { id: string; title: string; status: string; dependencies: string[]; parent_task_id?: string },
  description: string,
  criterion: string | undefined,
): [name: string, text: string] {
  const created = new Date().toISOString().slice(0, 16).replace('T', ' ');
  const { id, title, status, ...links } = fields;
  const yaml = stringify(
    { id, title, status, assignee: [], created_date: created, labels: [], ...links },
    { lineWidth: 0, version: '1.1' },
  );
  const sections = [
    `---\n${yaml}---`,
    `## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n\n${description && `${description}\n\n`}<!-- SECTION:DESCRIPTION:END -->`,
    ...(criterion
      ? [`## Acceptance Criteria\n\n<!-- AC:BEGIN -->\n\n- [ ] #1 ${criterion}\n\n<!-- AC:END -->`]
      : []),
  ];
  const safe = (text: string): string => (text.match(/[\p{L}\p{N}.]+/gu) ?? []).join('-').slice(0, 60);
  return [`${safe(id).toLowerCase()} - ${safe(title)}.md`, `${sections.join('\n\n')}\n`];
}
