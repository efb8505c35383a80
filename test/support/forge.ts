import { onTestFinished } from 'vitest';
import { Git } from '../../workspace/git/git.ts';
import { locateForge, openForge } from '../../workspace/github/index.ts';
import { addRemote, startGitHub } from './github.js';

/** A project on the stand-in for GitHub, and ralph's client for it. */
export async function onStandIn(sandbox, { files = { 'a.txt': 'one\ntwo\n' }, ci = undefined } = {}) {
  const project = sandbox.project(files);
  const remote = addRemote(project);
  const github = await startGitHub(project, { ci });
  onTestFinished(github.close);
  const settings = { apiUrl: github.server.url, repository: null };
  const location = await locateForge(new Git(project.dir), settings, { remote: null, branch: 'main' });
  const open = (head, changes = { [`${head}.txt`]: head }, fields = {}) => {
    github.push(head, changes);
    return github.pulls.add({ head, ...fields });
  };
  return { project, remote, github, location, open, forge: openForge(location, github.env) };
}
