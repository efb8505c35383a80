// A team: one Temporal server as it comes, one git server, and machines that share nothing else.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Sandbox, temporalBinary, until } from './sandbox.js';

export const TEAM_KEY = 'a-made-up-team-key-0123456789abcdef';
const HUB = '10.77.0.1';
const ip = (...words) =>
  execFileSync(
    'ip',
    words.flatMap((word) => String(word).split(' ')),
  );

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export class Team {
  machines = [];
  processes = [];
  links = 0;

  /** Only in a network namespace of the tests' own does each worker get one too, with a cable that can be pulled. */
  async start({ wired = false, serverArguments = [] } = {}) {
    this.wired =
      wired &&
      !!process.env.ISOLATED &&
      spawnSync('ip', ['addr', 'replace', `${HUB}/32`, 'dev', 'lo']).status === 0;
    this.host = this.wired ? HUB : '127.0.0.1';
    this.hub = this.machine();
    [this.port, this.gitPort] = [await freePort(), await freePort()];
    this.address = `${this.host}:${this.port}`;
    const server = ['server', 'start-dev', '--headless', '--log-level', 'never', '--port', this.port];
    this.spawn(temporalBinary(), [...server, '--ip', this.wired ? '0.0.0.0' : this.host, ...serverArguments]);
    const daemon = ['--export-all', '--enable=receive-pack', `--base-path=${this.hub.dir}`];
    this.spawn('git', ['daemon', `--listen=${this.host}`, `--port=${this.gitPort}`, ...daemon]);
    await until(() => this.temporal('operator', 'namespace', 'describe', '-n', 'default').catch(() => {}));
  }

  spawn(file, args) {
    const child = spawn(file, args.map(String), {
      env: { ...this.hub.env, PATH: process.env.PATH },
      stdio: 'ignore',
      detached: true,
    });
    this.processes.push(child);
    return child;
  }

  temporal(...args) {
    return this.hub.temporal(...args, '--address', this.address);
  }

  machine(env = {}) {
    const machine = new Sandbox(
      this.address ? { TEMPORAL_ADDRESS: this.address, RALPH_TEAM_KEY: TEAM_KEY, ...env } : env,
    );
    this.machines.push(machine);
    return machine;
  }

  /** A clone on a laptop of its own. `project.remote` runs git on the server. */
  project(files, env) {
    const project = this.machine(env).project(files);
    const name = `r${this.machines.length}/me/app.git`;
    project.url = `git://${this.host}:${this.gitPort}/${name}`;
    project.remote = (...args) => project.git('--git-dir', join(this.hub.dir, name), ...args);
    project.git('init', '--quiet', '--bare', join(this.hub.dir, name));
    project.git('remote', 'add', 'origin', project.url);
    project.git('push', '--quiet', 'origin', 'main');
    project.landedOn = (branch = 'ralph/main') =>
      project
        .remote('log', '--reverse', '--format=%(trailers:key=Ralph-Task,valueonly)', branch)
        .split('\n')
        .filter(Boolean);
    return project;
  }

  /** Makes a network namespace with a cable to this one. */
  async cable() {
    const n = ++this.links;
    const { pid } = this.spawn('unshare', ['--net', 'sleep', '86400']);
    const enter = ['nsenter', '--target', String(pid), '--net', '--preserve-credentials'];
    const inside = (line) =>
      execFileSync(enter[0], [...enter.slice(1), 'ip', ...line.split(' ')], { encoding: 'utf8' });
    await until(() => !inside('addr').includes(HUB));
    ip('link add', `hub${n}`, 'type veth peer name eth0 netns', pid);
    ip('addr add', `10.77.${n}.1/30`, 'dev', `hub${n}`);
    const set = (state) => ip('link set', `hub${n}`, state);
    set('up');
    for (const line of [
      'link set lo up',
      `addr add 10.77.${n}.2/30 dev eth0`,
      'link set eth0 up',
      `route add default via 10.77.${n}.1`,
    ])
      inside(line);
    return { enter, set };
  }

  /** Starts a worker, and waits until it serves. Its agents know it as $WORKER. */
  async worker(
    project,
    { name = 'w', slots = 1, env = {}, args = [], machine = this.machine(), command } = {},
  ) {
    const cable = this.wired ? await this.cable() : undefined;
    if (cable && !machine.entered) machine.allow('nsenter');
    machine.entered = true;
    const ralph = [process.execPath, join(import.meta.dirname, '../../dist/ralph.js')];
    const worker = machine.start(
      command ? [] : ['worker', '--repo', project.url, '--slots', String(slots), '--json', ...args],
      {
        env: { NOTES: project.notes, WORKER: name, ...env },
        command: [...(cable?.enter ?? []), ...(command ?? ralph)],
      },
    );
    const { child } = worker;
    this.processes.push(child);
    const logs = () =>
      worker.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    await until(() => {
      if (child.exitCode !== null) throw new Error(worker.stdout + worker.stderr);
      return logs().some(({ message }) => message === 'Serving');
    });
    // Without a cable, a process that stands still is as silent.
    const cut = () => (cable ? cable.set('down') : child.kill('SIGSTOP'));
    const reconnect = () => (cable ? cable.set('up') : child.kill('SIGCONT'));
    return Object.assign(worker, { name, machine, logs, cut, reconnect });
  }

  /** Ends the workers and all that they have started. */
  async dispose() {
    for (const child of this.processes) {
      if (child.exitCode !== null || child.signalCode !== null) continue;
      const ended = once(child, 'exit');
      try {
        // A server has a group of its own, with its children in it.
        process.kill(child.stdout ? child.pid : -child.pid, 'SIGKILL');
      } catch (error) {
        // Node collects all children that have ended, and only then reports their exits one by one.
        if (error.code !== 'ESRCH') throw error;
      }
      await ended;
    }
    for (const machine of this.machines) await machine.dispose();
  }
}
