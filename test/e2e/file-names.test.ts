import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { CHECK, plan, REJECT, reviewsWith, runAll, sharedSandbox } from '../support/e2e.ts';

const sandbox = sharedSandbox();
/** The file systems of macOS refuse a name that is not UTF-8. */
const onLinux = test.skipIf(process.platform !== 'linux');
/** Sets the shell variable `odd` to "café" in Latin-1. */
const ODD = `odd=$(printf 'caf\\351');`;
const shell = (project, script) => execFileSync('sh', ['-ec', ODD + script], { cwd: project.dir });
const committedNames = (project) => project.git('ls-files', '--', ':!.*').split('\n');

onLinux('files with odd names land byte for byte, and later tasks can change them', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2'),
    '.gitignore': '*.log\n*.env\n',
    '.worktreeinclude': '*.env\n',
    '.ralph.toml': `[defaults]\nsetup = '''${ODD} touch $odd.made'''\n`,
  });
  shell(project, 'echo included >$odd.env');
  const script = `${ODD} case $id in
    T1) mkdir $odd; for name in $odd/$odd $odd.txt 'new\nline' -rf ':(top)*' 'q"x'; do echo one >./"$name"; done
        touch $odd.log;;
    T2) cat $odd.env >$odd.txt; rm -r $odd;;
  esac`;
  // The check sees the included file and the set-up's file, but not the ignored file that the agent made.
  const result = await project.ralph(
    runAll(script, `${ODD} test -e $odd.env -a -e $odd.made -a ! -e $odd.log`),
  );

  expect(result.code, result.output).toBe(0);
  expect(project.git('diff', '--name-status', 'HEAD~', '--', ':!.*')).toBe(
    'M\t"caf\\351.txt"\nD\t"caf\\351/caf\\351"',
  );
  expect(committedNames(project)).toEqual(['-rf', ':(top)*', '"caf\\351.txt"', '"new\\nline"', '"q\\"x"']);
  expect([shell(project, 'cat $odd.txt').toString(), project.git('status', '--short')]).toEqual([
    'included\n',
    '',
  ]);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

onLinux('the gates read a file whose name is not UTF-8', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2', 'T3', 'T4'),
    '.ralph.toml': '[defaults]\ndiagnose = false\nmax_attempts = 1\n',
  });
  shell(project, `echo "test('adds', () => {});" >$odd.test.js`);
  project.commit('Add a test');
  reviewsWith(project, REJECT);
  const script = `${ODD} case $id in
    T1) echo ${['ghp', 'a1B2c3D4e5F6'.repeat(3)].join('_')} >$odd;;
    T2) head -c 20000000 /dev/zero >$odd;;
    T3) echo '<<<<<<< ours' >$odd;;
    T4) echo '// Nothing' >$odd.test.js;;
  esac`;
  const result = await project.ralph([...runAll(script), '--json']);

  expect(result.events('iteration_done').map(({ reason }) => reason)).toEqual(
    ['caf\uFFFD:1 holds a secret', 'over the limit', 'has a conflict marker', 'tests were removed'].map(
      (text) => expect.stringContaining(text),
    ),
  );
});

onLinux('a hand-in takes a file whose name is not UTF-8, and leaves the file of the user', async () => {
  const project = sandbox.project({
    ...plan('T1'),
    '.ralph.toml': `[defaults]\nverify = ${JSON.stringify(CHECK)}\n`,
  });
  shell(project, `echo mine >"$(printf 'caf\\350')"`);
  await project.ralph(['prompt', 'T1']);
  shell(project, 'echo work >$odd');
  const result = await project.ralph(['task', 'done', 'T1', '--no-review']);

  expect(result.code, result.output).toBe(0);
  expect([committedNames(project), project.git('status', '--short')]).toEqual([
    ['"caf\\351"'],
    '?? "caf\\350"',
  ]);
});
