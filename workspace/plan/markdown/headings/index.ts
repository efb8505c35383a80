import type { Problem } from '../../../../domain/plan/task.ts';
import type { Documents, ParsedPlan, PlanOrigin } from '../../format.ts';
import { impliedParent } from '../../identity.ts';
import { logHeading } from '../../progress.ts';
import { appendLines, editPlan, lineEnding } from '../../text-edits.ts';
import { assignStages } from '../phases/stages.ts';
import type { Reading } from '../reading.ts';
import { type Checkbox, usualTick } from '../syntax/checkboxes.ts';
import { resolveByNumber } from '../syntax/fields.ts';
import { hasUsualPrefix } from '../syntax/labels.ts';
import { type Outline, toPromptText } from '../syntax/outline.ts';
import { insertAfter, usualMarker } from '../syntax/writing.ts';
import { lastContent, newSectionEdit, type PlanStyle, type StatusStorage, sectionEdits } from './edits.ts';
import { lintWording } from './lints.ts';
import { logLine } from './log.ts';
import { loggedStatuses } from './log-statuses.ts';
import { resolveStatus, type TaskSection } from './sections.ts';

interface ParsedSections {
  outline: Outline;
  boxes: readonly Checkbox[];
  sections: TaskSection[];
  problems: Problem[];
}

/** Reads a plan whose tasks are headings. */
export function readSections(
  documents: Documents,
  { ownLog, name }: PlanOrigin,
  { outline, boxes, sections, problems }: ParsedSections,
): Reading {
  const usual = sections.filter(({ label }) => hasUsualPrefix(label));
  const ralphie = usual.length > 0 && usual.every(({ label }) => /^t\d{3}/i.test(label));
  const hasLog = ownLog && documents.progress !== null;
  const hasBoxes = sections.some(({ steps, heading }) => steps.length > 0 || /\[[ x]\]/i.test(heading.text));
  // A log that is in use stays in use, unless the plan's main tasks have plain "Status:" lines.
  const storage: StatusStorage =
    ralphie || usual.some(({ stated }) => stated?.plain) || (!hasLog && sections.some(({ stated }) => stated))
      ? 'status line'
      : ownLog && (hasLog || !hasBoxes)
        ? 'log'
        : 'boxes';
  const words = [...new Set(sections.flatMap(({ stated }) => stated?.word ?? []))];
  const style: PlanStyle = {
    storage,
    words,
    eol: lineEnding(documents.plan),
    tick: usualTick(boxes),
    marker: usualMarker(outline.lines),
  };

  const logged = loggedStatuses(storage === 'log' ? (documents.progress ?? '') : '', sections);
  problems.push(...logged.problems);
  const tasks = sections.map(({ task }) => task);
  const byId = new Map(sections.map((section) => [section.task.id, section]));
  for (const section of sections) {
    const { task } = section;
    problems.push(...resolveStatus(section, logged.statuses.get(section)));
    if (byId.has(task.parentId ?? '')) continue;
    task.parentId = task.id.includes('.') ? impliedParent(task.id, byId) : null;
    // A parent with steps of its own is real work, so its subtasks depend on it.
    if (task.parentId && byId.get(task.parentId)?.steps.length) task.dependsOn.push(task.parentId);
  }
  resolveByNumber(tasks);

  const inTask = new Set(sections.flatMap(({ heading, body }) => [heading.line, ...body]));
  problems.push(...assignStages(outline, tasks, { inTask }));
  const plan: ParsedPlan = {
    format: ralphie ? 'ralphie' : 'task-headings',
    tasks,
    problems: [...problems, ...(ralphie && usual.some(({ stated }) => stated) ? lintWording(outline) : [])],
    context: toPromptText(outline.lines.filter((line) => !inTask.has(line))),
    statusInLog: storage === 'log',
    howToMarkDone:
      storage === 'status line'
        ? 'set its status to done'
        : 'tick its boxes, or add [DONE] to a heading that has none',
    mark(marks) {
      const wanted = marks.flatMap(({ taskId, status }) =>
        byId.has(taskId) ? { section: byId.get(taskId) as TaskSection, status } : [],
      );
      if (storage !== 'log')
        return editPlan(
          documents,
          wanted.flatMap(({ section, status }) => sectionEdits(section, status, style)),
        );
      const lines = wanted.map(({ section, status }) => logLine(section.label, section.task.title, status));
      return lines.length === 0
        ? documents
        : { ...documents, progress: appendLines(documents.progress ?? logHeading(name), lines) };
    },
    clarify(taskId, text) {
      const edit = insertAfter(
        lastContent(byId.get(taskId) as TaskSection),
        ['', `Clarification: ${text}`],
        style.eol,
      );
      return editPlan(documents, [edit]);
    },
    add: (task) => editPlan(documents, [newSectionEdit(sections, task, style)]),
  };
  return { plan, source: 'headings', inTask };
}
