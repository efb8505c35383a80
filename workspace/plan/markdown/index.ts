import { type Problem, warningAt } from '../../../domain/plan/task.ts';
import { type Documents, type Origin, type Reading, unreadable } from '../format.ts';
import { impliedParent } from '../identity.ts';
import { logHeading } from '../progress.ts';
import { appendLines, applyEdits, lineEnding } from '../source.ts';
import { type Box, findBoxes, meaningOfBox, tickOf } from './boxes.ts';
import { readChecklist } from './checklist.ts';
import { resolveByNumber } from './fields.ts';
import { lintWording } from './lints.ts';
import { logLine } from './log.ts';
import { loggedStatuses } from './log-statuses.ts';
import { type Outline, outlineOf, prose, trail } from './outline.ts';
import { type Carrier, type Habits, lastContent, sectionAddition, sectionEdits } from './section-edits.ts';
import { findSections, type Section, STORY_HEADING, settleStatus, TASK_HEADING } from './sections.ts';
import { insertAfter } from './writing.ts';

/**
 * Reads a Markdown plan. Its tasks are its headings if those are numbered as tasks, and otherwise its
 * checkboxes.
 */
export function readMarkdownPlan(documents: Documents, origin: Origin): Reading | undefined {
  const outline = outlineOf(documents.plan);
  const [problem] = outline.problems;
  if (problem) return unreadable('markdown', documents, problem);
  const boxes = findBoxes(outline);

  const asSections = (pattern: RegExp): Reading | undefined => {
    const { sections, problems } = findSections(outline, boxes, pattern);
    const inside = new Set(sections.flatMap((section) => section.boxes));
    const strays = boxes.filter((box) => !box.criterion && !inside.has(box));
    // A single task heading among many checkboxes is a note about a task, so the plan is still a checklist.
    if (sections.length === 0 || (sections.length === 1 && strays.length > 1 && !sections[0]?.stated))
      return undefined;
    const open = strays.find((box) => meaningOfBox(box) !== 'done');
    if (open)
      problems.push(warningAt(open.line.index + 1, 'this box is under no task heading, so it is not a task'));
    return readSections(documents, origin, { outline, boxes, sections, problems });
  };
  const asChecklist = (): Reading | undefined => readChecklist(documents, outline, boxes);
  const asStories = (): Reading | undefined => asSections(STORY_HEADING);
  const [first, second] = listsWork(outline, boxes) ? [asChecklist, asStories] : [asStories, asChecklist];
  return asSections(TASK_HEADING) ?? first() ?? second();
}

const WORK_HEADING = /\b(?:tasks?|to-?do|implementation|phase|step|milestone|sprint|backlog|work)/i;

/**
 * Whether a PRD's checkboxes are its tasks, rather than an extra such as a release checklist next to its user
 * stories.
 */
function listsWork({ headings }: Outline, boxes: readonly Box[]): boolean {
  const stories = headings.filter(({ text }) => STORY_HEADING.test(text.slice(0, 500)));
  const isWork = (box: Box): boolean =>
    trail(box.line.heading).some(({ text, level }) => level > 1 && WORK_HEADING.test(text));
  return stories.length < 2 || boxes.some((box) => !box.criterion && isWork(box));
}

interface Parsed {
  outline: Outline;
  boxes: readonly Box[];
  sections: Section[];
  problems: Problem[];
}

function readSections(
  documents: Documents,
  { ownLog, name }: Origin,
  { outline, boxes, sections, problems }: Parsed,
): Reading {
  const ralphie = sections.every(({ label }) => /^t\d{3}/i.test(label));
  const hasLog = ownLog && documents.progress !== null;
  const hasBoxes = sections.some(({ steps, heading }) => steps.length > 0 || /\[[ x]\]/i.test(heading.text));
  const carrier: Carrier =
    ralphie || sections.some(({ stated }) => stated)
      ? 'status line'
      : ownLog && (hasLog || !hasBoxes)
        ? 'log'
        : 'boxes';
  const words = [...new Set(sections.flatMap(({ stated }) => stated?.word ?? []))];
  const habits: Habits = { carrier, words, eol: lineEnding(documents.plan), tick: tickOf(boxes) };

  const logged = loggedStatuses(carrier === 'log' ? (documents.progress ?? '') : '', sections);
  problems.push(...logged.problems);
  const tasks = sections.map(({ task }) => task);
  const byId = new Map(sections.map((section) => [section.task.id, section]));
  for (const section of sections) {
    const { task } = section;
    problems.push(...settleStatus(section, logged.statuses.get(section)));
    if (byId.has(task.parentId ?? '')) continue;
    task.parentId = task.id.includes('.') ? impliedParent(task.id, byId) : null;
    // A parent with steps of its own is real work, so its subtasks depend on it.
    if (task.parentId && byId.get(task.parentId)?.steps.length) task.dependsOn.push(task.parentId);
  }
  resolveByNumber(tasks);

  const inTask = new Set(sections.flatMap(({ heading, body }) => [heading.line, ...body]));
  return {
    format: ralphie ? 'ralphie' : 'task-headings',
    tasks,
    problems: [...problems, ...(ralphie ? lintWording(outline) : [])],
    context: prose(outline.lines.filter((line) => !inTask.has(line))),
    statusInLog: carrier === 'log',
    mark(marks) {
      const wanted = marks.flatMap(({ taskId, status }) =>
        byId.has(taskId) ? { section: byId.get(taskId) as Section, status } : [],
      );
      if (carrier !== 'log') {
        return {
          ...documents,
          plan: applyEdits(
            documents.plan,
            wanted.flatMap(({ section, status }) => sectionEdits(section, status, habits)),
          ),
        };
      }
      const lines = wanted.map(({ section, status }) => logLine(section.label, section.task.title, status));
      return lines.length === 0
        ? documents
        : { ...documents, progress: appendLines(documents.progress ?? logHeading(name), lines) };
    },
    clarify(taskId, text) {
      const edit = insertAfter(
        lastContent(byId.get(taskId) as Section),
        ['', `Clarification: ${text}`],
        habits.eol,
      );
      return { ...documents, plan: applyEdits(documents.plan, [edit]) };
    },
    add: (task) => ({
      ...documents,
      plan: applyEdits(documents.plan, [sectionAddition(sections, task, habits)]),
    }),
  };
}
