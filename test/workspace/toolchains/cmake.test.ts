import { expect, test } from 'vitest';
import { filesIn } from '../../../workspace/git/project-files.ts';
import { ctestResultIn } from '../../../workspace/test-results/formats/ctest.ts';
import { detectCheck } from '../../../workspace/toolchains/detect.ts';
import { scratchFolder } from '../../support/scratch.ts';

const TESTED = { 'CMakeLists.txt': 'include(CTest)\n' };
const MAKEFILE = { Makefile: 'test:\n\t./demo\n' };
const ctest = (build: string, options = '', tests = build) =>
  `cmake -S . -B ${build}${options} && cmake --build ${build} --parallel 4 && ctest --test-dir ${tests} --output-on-failure --no-tests=error`;

test.each([
  ['a project with tests', TESTED, ctest('build')],
  ['a project without tests', { 'CMakeLists.txt': '# enable_testing()\n' }, null],
  [
    'tests that an option turns on',
    {
      'CMakeLists.txt':
        'option(A_BUILD_TESTS "Tests (all)" OFF)\noption(A_CUDA_TESTS "" OFF)\noption(NO_TESTS "")\noption(A_TEST "" ON)\nenable_testing()',
    },
    ctest('build', ' -DA_BUILD_TESTS=ON'),
  ],
  [
    'testing that only the folder of tests enables',
    { 'CMakeLists.txt': '', 'test/CMakeLists.txt': 'ENABLE_TESTING()' },
    ctest('build', '', 'build/test'),
  ],
  [
    'tests that an undeclared variable turns on',
    { 'CMakeLists.txt': 'if(ENABLE_TESTS)\n  enable_testing()\nendif()' },
    ctest('build', ' -DENABLE_TESTS=ON'),
  ],
  ['scripts in build/', { ...TESTED, 'build/release.sh': '' }, ctest('cmake-build-tests')],
  ["the user's own build in build/", { ...TESTED, 'build/CMakeCache.txt': '' }, ctest('build')],
  ['a Makefile with tests', { ...TESTED, ...MAKEFILE }, 'make test'],
  [
    'a Makefile that CI does not use',
    { ...TESTED, ...MAKEFILE, '.gitlab-ci.yml': 'unit:\n  script: cmake -B out' },
    ctest('build'),
  ],
  [
    'an extension of a Python package',
    { ...TESTED, 'pyproject.toml': '[project]\n[tool.pytest.ini_options]' },
    'python3 -m pytest',
  ],
])('the test command for %s', async (_, files, expected) => {
  expect(await detectCheck(filesIn(scratchFolder(files)), '')).toBe(expected);
});

test.each([
  [' 1/12 Test  #1: adds .............................   Passed    0.00 sec', 'passed: adds'],
  ['2/6 Test #2: Calc.adds two ....................***Failed    0.01 sec', 'failed: Calc.adds two'],
  ['3/6 Test #3: crashes ..........................***Exception: SegFault  0.10 sec', 'failed: crashes'],
  [
    '4/6 Test #4: aborts ...........................Subprocess aborted***Exception:   0.00 sec',
    'failed: aborts',
  ],
  ['5/6 Test #5: unbuilt ..........................***Not Run   0.00 sec', 'failed: unbuilt'],
  ['6/6 Test #6: later ............................***Not Run (Disabled)   0.00 sec', 'skipped: later'],
  ['    Start 1: adds', undefined],
])("CTest's line %s", (line, expected) => {
  const result = ctestResultIn(line);
  expect(result && `${result.status}: ${result.titles}`).toBe(expected);
});
