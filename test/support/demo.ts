/** The live processes of the engine in a demo's home. */
export async function demoProcesses(sandbox, home) {
  const status = await sandbox.ralph(['engine', 'status', '--json'], { env: { RALPH_HOME: home } });
  const { serverPid, workerPids, supervisorPids } = status.json();
  return [serverPid ?? [], workerPids, supervisorPids].flat();
}
