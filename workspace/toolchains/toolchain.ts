import { UserError } from '../../domain/errors.ts';
import type { CheckKind, ProjectCheck } from '../../domain/verification/checks/project-check.ts';
import type { GuardPatterns } from '../../domain/verification/test-guard/layout.ts';
import type { StateFolder } from '../sandbox/state-folder.ts';
import type { ProjectFolder } from './folder.ts';

type Detected<T> = T | Promise<T>;

/** All that ralph knows about one ecosystem. Each function is called for every project, whatever it uses. */
export interface Toolchain {
  /** A folder that contains one of these files is a project. A name may start with `*`. */
  manifests: string[];
  /** More files that make a subfolder such as backend/ a part of the project. */
  partManifests?: string[];
  /** The steps that install the project's dependencies, in order. */
  setup?(folder: ProjectFolder): Detected<Setup[]>;
  /** The command that runs the tests. */
  test?(folder: ProjectFolder): Detected<string | null>;
  /** The checks other than the tests that the ecosystem's standard tools provide. */
  checks?(folder: ProjectFolder): Detected<ProjectCheck[]>;
  /** The checks that run in a workspace's other packages. */
  workspaceChecks?(folder: ProjectFolder): Detected<ProjectCheck[]>;
  /**
   * Whether the commands for `folder` also cover the project in its subfolder `path`. By default they do if this
   * toolchain has tests in `folder`.
   */
  covers?(folder: ProjectFolder, path: string): Detected<boolean>;
  /** A shell command that selects a part's own tools. It is needed when several parts use this toolchain. */
  activation?: string;
  /** A project with this toolchain may have more such projects in subfolders of any name. */
  nestsProjects?: boolean;
  /** The test command runs other tools' tests. It is used only if no earlier toolchain has one, and then alone. */
  runsOtherTools?: boolean;
  /** The command with which the built-in agent builds the project. */
  build?(folder: ProjectFolder): Detected<string | null>;
  /** Variables for set-up, checks and agents, with or without a sandbox. `env` is what they would otherwise have. */
  variables?(env: NodeJS.ProcessEnv, place: ProcessPlace): Record<string, string>;
  /** Shell scripts that are put first on such a process's PATH, by their names. */
  programs?(env: NodeJS.ProcessEnv, place: Pick<ProcessPlace, 'cwd' | 'work'>): Record<string, string>;
  /** Where the tools write outside the project. This is called for every sandboxed process, so it must be quick. */
  sandbox?(machine: Machine): SandboxNeeds;
  guard?: GuardPatterns;
}

/** One step of set-up. Paths are relative to the repository root. */
export interface Setup {
  command: string;
  /** What runs in place of `command`, if that is more than a person needs to read. */
  script?: string;
  /** The folder to run the command in. */
  folder: string;
  /** The command runs again when one of these files changes, appears or disappears. */
  inputs: string[];
  /** The command also runs again when this text changes. It is for files of which only a part matters. */
  fingerprint?: string;
  /** The command also runs again when this folder, which is relative to `folder`, is missing. */
  produces: string | null;
  /** The command's output depends only on its inputs, so another worktree can use a copy of it. */
  shareable?: boolean;
  /**
   * The folders that the ecosystem's tools generate, each ending with a slash. Unless git tracks such a folder, its
   * files are never an agent's work, and are deleted before each check like any other build output.
   */
  outputs?: string[];
  /** Programs that need not be on the user's PATH, because the step installs them or works without them. */
  provides?: string[];
  /** A program that the command needs, and a sentence that says how to install the program. */
  requires?: { program: string; install: string };
}

/** Where a process runs. */
export interface ProcessPlace {
  cwd: string;
  /** The root of the worktree or checkout. */
  work: string;
  /** A temporary folder that the process can write to. */
  scratch: string;
  /** The folder for ralph's own caches, which a sandboxed process may write to. */
  caches: string;
  isCheck: boolean;
}

export interface Machine {
  /** The variables that the process has before the sandbox changes any. */
  env: NodeJS.ProcessEnv;
  /** The folder that the process works in. */
  work: string;
  /** `work` is the user's own checkout. */
  inCheckout: boolean;
  onMac: boolean;
  /** XDG_CACHE_HOME and XDG_DATA_HOME, or their defaults. A relative path is in the user's home. */
  xdgCache: string;
  xdgData: string;
  /** ~/Library/Caches on macOS, otherwise `xdgCache`. */
  nativeCache: string;
}

export interface SandboxNeeds {
  /** The caches that a variable moves, by the name of their folder among the sandbox's own caches. */
  caches?: Record<string, ToolCache>;
  /** The variables of caches that follow XDG_CACHE_HOME, except on macOS or where the user has moved them. */
  xdgCaches?: string[];
  /** The user's folders that stay writable, by the program that uses them. They hold archives, and no settings. */
  stores?: Record<string, string[]>;
  /** The user's folders that hold both state and settings, by the program that uses them. */
  stateFolders?: Record<string, StateFolder | StateFolder[]>;
  /** More variables for a sandboxed process. `moved` has the variables of the caches that were moved. */
  variables?(moved: Record<string, string>): Record<string, string>;
}

export interface ToolCache {
  /** The variables that move the cache. */
  variables: string[];
  /** Where the user's cache is when no variable is set. */
  usual: string;
  /** The cache is not moved. */
  stays?: boolean;
  /** The user's archives stay writable and shared, because the tool checks them against a hash. */
  shared?: { program: string; folders: string[] };
  /** The user's files and folders that are linked whole. */
  linked?: string[];
  /** The user's folders of downloads, each with the depth at which one download lies. */
  downloads?: Record<string, number>;
}

/** A cache that one variable moves. */
export function movedBy(variable: string, usual: string, downloads?: Record<string, number>): ToolCache {
  return { variables: [variable], usual, downloads };
}

/** The checks of a table whose condition holds. */
export function checksThatApply(
  rows: [kind: CheckKind, command: string, applies: boolean][],
): ProjectCheck[] {
  return rows.flatMap(([kind, command, applies]) => (applies ? { kind, command } : []));
}

export function missingProgramError({ program, install }: NonNullable<Setup['requires']>): UserError {
  return new UserError(`This project needs ${program}, which is not installed or not on PATH.`, install);
}
