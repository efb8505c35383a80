import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { messageOf } from '../client/api/errors.ts';
import type { FeedUpdate, RunOverview } from '../client/api/status/views/feed.ts';
import type { StampedEvent } from '../client/api/types.ts';
import { planFlag, settingVariables } from './commands/arguments.ts';
import { NOT_INSTALLED, processOptions, program } from './ralph.ts';
import type { SettingsStore } from './settings/store.ts';

const RETRY_MS = 5000;
const UNTRUSTED_MS = 2000;

/**
 * The extension's connection to a `ralph ui` process that it starts, and the source of all its data about the
 * run. Ending that process does not affect any run.
 */
export class RalphConnection implements vscode.Disposable {
  overview: Partial<RunOverview> = {};
  private readonly changes = new vscode.EventEmitter<StampedEvent[]>();
  /** Fires after every update, with the new events. */
  readonly onChange = this.changes.event;
  private server: { child: ChildProcess; url: Promise<URL> } | undefined;
  private restarts = 0;
  private disposed = false;
  /** Resolves once `overview` is about the present folder and plan. */
  loaded: Promise<unknown> = this.nextChange();
  private readonly listener: vscode.Disposable;

  constructor(private readonly settings: SettingsStore) {
    let inputs = this.serverInputs();
    this.listener = settings.onChange(() => {
      if (inputs === this.serverInputs()) return;
      inputs = this.serverInputs();
      this.loaded = this.nextChange();
      this.restart();
    });
  }

  get cwd(): string {
    return this.settings.cwd;
  }

  private serverInputs(): string {
    const { cwd, values } = this.settings;
    return JSON.stringify([program(), cwd, values.plan, settingVariables(values)]);
  }

  private nextChange(): Promise<void> {
    return new Promise((resolve) => {
      const listener = this.onChange(() => resolve(listener.dispose()));
    });
  }

  async follow(): Promise<void> {
    const shownUntil = new Map<string, string>();
    for (let since = 0; !this.disposed; ) {
      const { restarts, cwd } = this;
      try {
        if (!vscode.workspace.isTrusted || !cwd) {
          await this.readStatusFile();
          continue;
        }
        const update = (await (await this.fetch(`api/updates?since=${since}`)).json()) as FeedUpdate;
        since = restarts === this.restarts ? update.version : 0;
        if (restarts !== this.restarts) continue;
        const until = shownUntil.get(cwd) ?? '';
        const events = update.events.filter(({ timestamp }) => !update.anew || timestamp > until);
        shownUntil.set(cwd, events.at(-1)?.timestamp ?? until);
        this.overview = update.standing ?? this.overview;
        this.changes.fire(events);
      } catch (error) {
        since = 0;
        // The request failed because a changed setting restarted the server, so retry at once.
        if (restarts !== this.restarts) continue;
        this.restart();
        this.overview = { problem: { message: messageOf(error), next: '' } };
        this.changes.fire([]);
        await sleep(RETRY_MS);
      }
    }
  }

  /**
   * Reads the status file directly. In an untrusted folder ralph must not run, because the folder's settings
   * can name commands.
   */
  private async readStatusFile(): Promise<void> {
    const status = await readFile(join(this.cwd, '.ralph/run.json'), 'utf8')
      .then(JSON.parse)
      .catch(() => null);
    this.overview = { status: this.cwd && Array.isArray(status?.tasks) ? status : null };
    this.changes.fire([]);
    await sleep(UNTRUSTED_MS);
  }

  private start(): NonNullable<RalphConnection['server']> {
    // The IPC channel makes the server exit when the editor does.
    const child = spawn(program(), ['ui', '--json', '--no-open', ...planFlag(this.settings.values.plan)], {
      ...processOptions(this.settings),
      stdio: ['ignore', 'pipe', 'ignore', 'ipc'],
    });
    const url = new Promise<URL>((resolve, reject) => {
      child
        .on('error', () => reject(new Error(NOT_INSTALLED)))
        .on('close', () => reject(new Error(NOT_INSTALLED)));
      if (!child.stdout) return;
      once(createInterface(child.stdout), 'line')
        .then(([line]) => JSON.parse(line))
        .then(
          ({ url, message, next }) => (url ? resolve(new URL(url)) : reject(new Error(`${message} ${next}`))),
          reject,
        );
    });
    return { child, url };
  }

  async fetch(path: string, body?: unknown): Promise<Response> {
    this.server ??= this.start();
    const { origin, search } = await this.server.url;
    const init = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) };
    return fetch(`${origin}/${path}${path.includes('?') ? search.replace('?', '&') : search}`, init);
  }

  /** Forwards a request from the dashboard's panel to the server. */
  relay(path: string, body: unknown): Promise<{ ok: boolean; body: unknown }> {
    return this.fetch(path, body)
      .then(async (response) => ({ ok: response.ok, body: await response.json() }))
      .catch((error) => ({
        ok: false,
        body: { message: messageOf(error), next: 'The extension will try again.' },
      }));
  }

  private restart(): void {
    this.restarts++;
    this.server?.child.kill();
    this.server = undefined;
  }

  dispose(): void {
    this.disposed = true;
    this.listener.dispose();
    this.restart();
  }
}
