import { type Problem, warningAt } from '../../../domain/plan/task.ts';
import { type Documents, type ParsedPlan, type PlanOrigin, unparsablePlan } from '../format.ts';
import { impliedParent } from '../identity.ts';
import { logHeading } from '../progress.ts';
import { appendLines, applyEdits, lineEnding } from '../text-edits.ts';
import { type Checkbox, findCheckboxes, statusOfCheckbox, usualTick } from './checkboxes.ts';
import { readChecklist } from './checklist.ts';
import { findFields, resolveByNumber } from './fields.ts';
import { lintWording } from './lints.ts';
import { logLine } from './log.ts';
import { loggedStatuses } from './log-statuses.ts';
import { headingPath, type Outline, parseOutline, toPromptText } from './outline.ts';
import {
  lastContent,
  newSectionEdit,
  type PlanStyle,
  type StatusStorage,
  sectionEdits,
} from './section-edits.ts';
import { findSections, resolveStatus, STORY_HEADING, TASK_HEADING, type TaskSection } from './sections.ts';
import { insertAfter } from './writing.ts';

/**
 * Reads a Markdown plan. Its tasks are its headings if those are numbered as tasks, and otherwise its
 * checkboxes.
 */
export function readMarkdownPlan(documents: Documents, origin: PlanOrigin): ParsedPlan | undefined {
  const outline = parseOutline(documents.plan);
  const [problem] = outline.problems;
  if (problem) return unparsablePlan('markdown', documents, problem);
  const boxes = findCheckboxes(outline);

  const asSections = (pattern: RegExp): ParsedPlan | undefined => {
    const { sections, problems } = findSections(outline, boxes, pattern);
    const inside = new Set(sections.flatMap((section) => section.boxes));
    const outsideSections = boxes.filter((box) => !box.criterion && !inside.has(box));
    // A single task heading among many checkboxes is a note about a task, so the plan is still a checklist.
    if (
      sections.length === 0 ||
      (sections.length === 1 && outsideSections.length > 1 && !sections[0]?.stated)
    )
      return undefined;
    const open = outsideSections.find((box) => statusOfCheckbox(box) !== 'done');
    if (open)
      problems.push(warningAt(open.line.index + 1, 'this box is under no task heading, so it is not a task'));
    problems.push(...headingsWithOtherIds(outline, sections));
    return readSections(documents, origin, { outline, boxes, sections, problems });
  };
  const asChecklist = (): ParsedPlan | undefined => readChecklist(documents, outline, boxes);
  const asStories = (): ParsedPlan | undefined => asSections(STORY_HEADING);
  const [first, second] = checkboxesAreTasks(outline, boxes)
    ? [asChecklist, asStories]
    : [asStories, asChecklist];
  return asSections(TASK_HEADING) ?? first() ?? second();
}

/** Warns of headings such as `F1: Fix it` that stand among the tasks and have a status, but are not read as tasks. */
function headingsWithOtherIds({ lines }: Outline, sections: readonly TaskSection[]): Problem[] {
  const taskHeadings = new Set(sections.map(({ heading }) => heading));
  const levels = new Set(sections.map(({ heading }) => heading.level));
  const example = sections[0]?.label;
  return findFields(lines).flatMap(({ name, line: { heading } }) => {
    if (name !== 'status' || !heading || taskHeadings.has(heading) || !levels.has(heading.level)) return [];
    const id = /^[A-Z]{1,8}-?\d+(?=[:.] )/.exec(heading.text)?.[0];
    const message = `this heading is not a task, because ${id} is not a task id; use one like ${example}`;
    return id ? warningAt(heading.line.index + 1, message) : [];
  });
}

const WORK_HEADING = /\b(?:tasks?|to-?do|implementation|phase|step|milestone|sprint|backlog|work)/i;

/**
 * Whether a PRD's checkboxes are its tasks, rather than an extra such as a release checklist next to its user
 * stories.
 */
function checkboxesAreTasks({ headings }: Outline, boxes: readonly Checkbox[]): boolean {
  const stories = headings.filter(({ text }) => STORY_HEADING.test(text.slice(0, 500)));
  const isWork = (box: Checkbox): boolean =>
    headingPath(box.line.heading).some(({ text, level }) => level > 1 && WORK_HEADING.test(text));
  return stories.length < 2 || boxes.some((box) => !box.criterion && isWork(box));
}

interface ParsedSections {
  outline: Outline;
  boxes: readonly Checkbox[];
  sections: TaskSection[];
  problems: Problem[];
}

function readSections(
  documents: Documents,
  { ownLog, name }: PlanOrigin,
  { outline, boxes, sections, problems }: ParsedSections,
): ParsedPlan {
  const ralphie = sections.every(({ label }) => /^t\d{3}/i.test(label));
  const hasLog = ownLog && documents.progress !== null;
  const hasBoxes = sections.some(({ steps, heading }) => steps.length > 0 || /\[[ x]\]/i.test(heading.text));
  const storage: StatusStorage =
    ralphie || sections.some(({ stated }) => stated)
      ? 'status line'
      : ownLog && (hasLog || !hasBoxes)
        ? 'log'
        : 'boxes';
  const words = [...new Set(sections.flatMap(({ stated }) => stated?.word ?? []))];
  const style: PlanStyle = { storage, words, eol: lineEnding(documents.plan), tick: usualTick(boxes) };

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
  return {
    format: ralphie ? 'ralphie' : 'task-headings',
    tasks,
    problems: [...problems, ...(ralphie ? lintWording(outline) : [])],
    context: toPromptText(outline.lines.filter((line) => !inTask.has(line))),
    statusInLog: storage === 'log',
    mark(marks) {
      const wanted = marks.flatMap(({ taskId, status }) =>
        byId.has(taskId) ? { section: byId.get(taskId) as TaskSection, status } : [],
      );
      if (storage !== 'log') {
        return {
          ...documents,
          plan: applyEdits(
            documents.plan,
            wanted.flatMap(({ section, status }) => sectionEdits(section, status, style)),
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
        lastContent(byId.get(taskId) as TaskSection),
        ['', `Clarification: ${text}`],
        style.eol,
      );
      return { ...documents, plan: applyEdits(documents.plan, [edit]) };
    },
    add: (task) => ({
      ...documents,
      plan: applyEdits(documents.plan, [newSectionEdit(sections, task, style)]),
    }),
  };
}
