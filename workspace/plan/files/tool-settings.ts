import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { UserError } from '../../../domain/errors.ts';
import type { PlanToolSettings } from '../../../domain/run/spec.ts';
import { readText } from '../../files.ts';
import { isFolder } from '../../paths.ts';
import type { OtherTaskFiles } from '../format.ts';
import { memberNames, unreadEntries } from './folder.ts';

/** What the tool that owns a plan keeps outside the plan. A run reads this once, when it starts. */
export interface PlanTool {
  settings: PlanToolSettings;
  /** The files that the settings came from. */
  files: string[];
  otherFiles?: OtherTaskFiles;
}

const BACKLOG_FOLDERS = ['backlog', '.backlog'];
const BACKLOG_ROOT_CONFIG = 'backlog.config.yml';

const stateSchema = z.object({ currentTag: z.string().nullish() });
const configSchema = z.object({ global: z.object({ defaultTag: z.string().nullish() }).optional() });

/** Reads the settings of Task Master or Backlog.md, if the plan is in that tool's folder. */
export function readPlanTool(plan: string): PlanTool | undefined {
  if (plan.endsWith('/.taskmaster/tasks/tasks.json')) return readTaskMaster(resolve(plan, '../..'));
  const folder = /\.md$/i.test(plan) ? dirname(plan) : plan;
  return basename(folder) === 'tasks' && isFolder(folder) ? readBacklog(dirname(folder)) : undefined;
}

function readTaskMaster(folder: string): PlanTool {
  const [state, config] = [join(folder, 'state.json'), join(folder, 'config.json')];
  const tag = readJson(state, stateSchema)?.currentTag || readJson(config, configSchema)?.global?.defaultTag;
  return { settings: tag ? { tag } : {}, files: [existsSync(state) ? state : config] };
}

function readJson<Value>(file: string, schema: z.ZodType<Value>): Value | undefined {
  const text = readText(file);
  try {
    return text === null ? undefined : schema.parse(JSON.parse(text.trim()));
  } catch {
    throw new UserError(
      `ralph cannot read Task Master's current tag from ${file}.`,
      'Correct that file, or run `task-master use-tag TAG`.',
    );
  }
}

/** Reads one key of Backlog.md's config. Backlog.md accepts files that are not valid YAML, so this does too. */
function configValues(text: string, key: string): string[] {
  const pattern = new RegExp(String.raw`^${key}:[ \t]*(\[[^\]]*\]|.*(?:\r?\n[ \t]*- .*)*)`, 'im');
  const value = pattern.exec(text)?.[1]?.trim() ?? '';
  const items = value.startsWith('[') ? value.slice(1, -1).split(',') : value.split(/^[ \t]*- /m);
  return items.map((item) => item.trim().replace(/^(["'])(.*)\1(?: +#.*)?$| +#.*$/, '$2')).filter(Boolean);
}

/** The folders in which Backlog.md may keep the tasks of the project in `dir`. */
export function backlogTaskFolders(dir: string): string[] {
  const custom = configValues(readText(join(dir, BACKLOG_ROOT_CONFIG)) ?? '', 'backlog_?directory');
  return (custom.length > 0 ? custom : BACKLOG_FOLDERS).map((name) => join(dir, name, 'tasks'));
}

function rootConfigOf(backlog: string): string | undefined {
  for (let dir = dirname(backlog); dir !== dirname(dir); dir = dirname(dir)) {
    const file = join(dir, BACKLOG_ROOT_CONFIG);
    if (existsSync(file) && backlogTaskFolders(dir).includes(join(backlog, 'tasks'))) return file;
  }
  return undefined;
}

function readBacklog(backlog: string): PlanTool | undefined {
  const file =
    rootConfigOf(backlog) ??
    ['config.yml', 'config.yaml'].map((name) => join(backlog, name)).find(existsSync);
  const text = (file && readText(file)) ?? '';
  if (!BACKLOG_FOLDERS.includes(basename(backlog)) && !/^project_?name:/im.test(text)) return undefined;
  const retired = ['completed', 'archive/tasks']
    .map((name) => join(backlog, name))
    .filter(isFolder)
    .flatMap(memberNames);
  return {
    settings: {
      backlog: {
        statuses: configValues(text, 'statuses'),
        defaultStatus: configValues(text, 'default_?status')[0],
        prefix: configValues(text, 'task_?prefix')[0],
        highestRetired: retired.reduce(
          (most, name) => Math.max(most, Number(/-(\d+)/.exec(name)?.[1] ?? 0)),
          0,
        ),
      },
    },
    files: file ? [file] : [],
    otherFiles: { retired, unread: unreadEntries(join(backlog, 'tasks')) },
  };
}
