// One run of a plan in a checkout full of the user's own work, and what must be true of it whatever happens.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning, plan, Sandbox } from '../support/sandbox.js';

const IDS = Array.from({ length: 12 }, (_, index) => `T${index + 1}`);
/** These tasks have their own check, which proves them. The reviewer decides the others. */
const TESTED = IDS.filter((_, index) => index % 6 < 3);
const REVIEWED = IDS.filter((id) => !TESTED.includes(id));
const CHECK = 'echo x >> "$NOTES/checks"; sleep 0.05; test ! -e broken';

/**
 * Every fourth task is broken at its first attempt. An agent that finds its predecessor alive says so. The
 * reviewer notes which files it was shown, and approves.
 */
const AGENT = `
cat >/dev/null
case $RALPH_ROLE in build|review) ;; *) exit 1 ;; esac
for note in task-$RALPH_TASK_ID slot-$(basename "$(dirname "$PWD")"); do
  last=$(cat "$NOTES/$note" 2>/dev/null) && ps -o stat= -p $last | grep -qv Z && echo $RALPH_TASK_ID >> "$NOTES/twins"
  echo $$ > "$NOTES/$note"
done
echo $$ >> "$NOTES/agents"
if [ $RALPH_ROLE = review ]; then
  echo $RALPH_TASK_ID/$RALPH_ATTEMPT on $(ls) >> "$NOTES/reviews"
  sleep 0.3
  echo '{"verdict": "approve", "findings": []}'; exit
fi
echo "$RALPH_TASK_ID/$RALPH_ATTEMPT" >> "$NOTES/calls"
sleep 0.3
echo $RALPH_TASK_ID > $RALPH_TASK_ID.txt
case $RALPH_TASK_ID/$RALPH_ATTEMPT in T[48]/1|T12/1) touch broken ;; *) rm -f broken ;; esac`;

/** Git's hooks tell when a landing is under way, and make it last long enough to be hit. */
const LANDING = '#!/bin/sh\ncat >/dev/null; echo x >> "$NOTES/landing"; sleep 0.03\n';
const USERS_FILES = {
  'edited.txt': 'edited',
  'staged.txt': 'staged',
  'untracked.txt': 'untracked',
  '.env': 'ignored',
};

export class Round {
  /** `notesIn` is on a disk that never fills. */
  constructor(notesIn, agents) {
    this.agents = agents;
    this.sandbox = new Sandbox();
    this.sandbox.allow('ps');
    const tasks = IDS.map((id, index) => ({
      id,
      dependsOn: index % 3 === 2 ? [IDS[index - 1]] : [],
      ...(TESTED.includes(id) && { verify: `test -f ${id}.txt` }),
    }));
    this.project = this.sandbox.project({ ...plan(...tasks), '.gitignore': '.env\n', 'edited.txt': 'clean' });
    this.project.notes = mkdtempSync(join(notesIn, 'ralph-chaos-'));
    this.project.write(USERS_FILES);
    this.project.git('add', 'staged.txt');
    this.statusBefore = this.project.git('status', '--short');
    this.project.write({
      '.git/hooks/post-commit': LANDING,
      '.git/hooks/post-merge': LANDING,
      '.git/hooks/reference-transaction': LANDING,
    });
  }

  /** What a person does who finds the command gone: types it again. */
  keepRunning() {
    if (this.cli || this.finished) return;
    const cli = this.project.start([
      'run',
      '--all',
      '--agent-command',
      AGENT,
      '--verify',
      CHECK,
      '--parallel',
      this.agents,
    ]);
    this.cli = cli;
    void cli.done.then((result) => {
      this.cli = undefined;
      this.finished = result.code === 0;
      this.output = result.output;
      if (result.code === 1) this.gaveUp = result.output;
    });
  }

  /** Live pids, straight from ralph's records: asking the CLI would take longer than a landing does. */
  pids(...roles) {
    const { RALPH_HOME: home } = this.sandbox.env;
    // On a busy machine, the first kill can come before ralph has made its folder.
    const records = existsSync(home)
      ? execFileSync('find', [home, '-maxdepth', '3', '-name', '*.json'], { encoding: 'utf8' }).split('\n')
      : [];
    const recorded = records
      .filter((file) => roles.some((role) => file.endsWith(`/${role}.json`)))
      .map((file) => JSON.parse(readFileSync(file, 'utf8')).pid);
    return [...recorded, ...(roles.includes('cli') && this.cli ? [this.cli.child.pid] : [])].filter(
      isRunning,
    );
  }

  verifyNoAgentRanTwice() {
    const [calls, reviews] = ['calls', 'reviews'].map((name) => this.project.note(name).split('\n'));
    assert.equal(calls.length, IDS.length + 3, `no builder is paid for twice: ${calls}`);
    assert.deepEqual(reviews, [...new Set(reviews)], 'no reviewer is paid for twice on the same code');
    // In a parallel run, a candidate is rightly reviewed again when an entry ahead of it leaves the merge queue.
    if (Number(this.agents) === 1)
      assert.deepEqual(
        reviews.map((line) => line.split('/')[0]).toSorted(),
        REVIEWED.toSorted(),
        'each task without its own check is reviewed once, and no other task is reviewed',
      );
  }

  async verify({ agentsRunOnce }) {
    const { project } = this;
    assert.deepEqual(project.landed().toSorted(), IDS.toSorted(), 'each task lands exactly once');
    assert.equal(project.git('log', '--format=%h', '--', 'broken'), '', 'no commit is red');
    for (const id of IDS) assert.equal(project.read(`${id}.txt`), `${id}\n`);
    assert.equal(project.note('twins'), '', 'no second agent');
    assert.deepEqual(
      Object.fromEntries((await project.status()).tasks.map(({ id, proof }) => [id, proof])),
      Object.fromEntries(IDS.map((id) => [id, TESTED.includes(id) ? 'tested' : 'reviewed'])),
      'each task has its proof',
    );
    if (agentsRunOnce) this.verifyNoAgentRanTwice();

    assert.equal(project.git('status', '--short'), this.statusBefore, "the user's changes are as they were");
    for (const [file, text] of Object.entries(USERS_FILES)) assert.equal(project.read(file), text);
    project.git('fsck', '--no-dangling');
    assert.deepEqual(project.note('agents').split('\n').filter(isRunning), [], 'no orphan agent');
    await this.sandbox.ralph(['engine', 'stop']);
    const processes = execFileSync('ps', ['axeww', '-o', 'pid=', '-o', 'command='], {
      encoding: 'utf8',
    }).split('\n');
    const strays = processes.filter(
      (line) => line.includes(this.sandbox.dir) && /daemon\.js|start-dev|RALPH_STEP/.test(line),
    );
    assert.deepEqual(
      strays.map((line) => line.slice(0, 200)),
      [],
      'no process is left',
    );
  }

  async dispose() {
    await this.sandbox.dispose();
    rmSync(this.project.notes, { recursive: true });
  }
}
