import { expect, onTestFinished, test, vi } from 'vitest';
import { expectCancellation, startHeartbeats } from '../../activities/heartbeat.ts';

test('heartbeats are frequent only just after the own workflow has cancelled something', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [own, other] = ['own', 'other'].map((runId) => {
    const heartbeat = vi.fn();
    onTestFinished(startHeartbeats({ info: { workflowExecution: { runId } }, heartbeat }));
    return heartbeat;
  });
  const countsAfter = (ms) => {
    vi.clearAllMocks();
    vi.advanceTimersByTime(ms);
    return [own.mock.calls.length, other.mock.calls.length];
  };

  expect(countsAfter(10_000)).toEqual([5, 5]);
  expectCancellation('own');
  expect(countsAfter(1000)).toEqual([10, 0]);
  countsAfter(1000);
  expect(countsAfter(10_000)).toEqual([5, 5]);
});
