// Every Node.js process loads this. In Jest and Vitest it watches the results go by and writes a record for each.
// It adds no reporter, since one on the command line would replace the project's own.
'use strict';
const fs = require('fs');
const path = require('path');

// Nothing that goes wrong here may fail the program.
function quietly(action) {
  try {
    action();
  } catch (_) {}
}

function recorder(runner) {
  const out = fs.openSync(path.join(__dirname, 'node-' + process.pid + '.jsonl'), 'a');
  const writeSync = fs.writeSync;
  const record = (event, suite, titles, text) => {
    const name = (titles || []).join(' > ');
    writeSync(out, JSON.stringify({ runner, event, suite, name, text: String(text || '').slice(0, 4000) }) + '\n');
  };
  record('seen');
  return record;
}

function watchJest() {
  const record = recorder('Jest');
  const recordFile = (file) => {
    if (file.testExecError) record('broken', file.testFilePath, [], file.failureMessage);
    for (const test of file.testResults) {
      const event = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
      const titles = test.ancestorTitles.concat(test.title);
      const expected = test.failing && event === 'passed';
      record(expected ? 'skipped' : event, file.testFilePath, titles, test.failureMessages.join('\n'));
    }
  };
  const runs = [];
  const Module = require('module');
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== '@jest/test-result') return loaded;
    return Object.assign({ __esModule: true }, loaded, {
      addResult(run, file) {
        quietly(() => recordFile(file));
        return loaded.addResult.apply(this, arguments);
      },
      makeEmptyAggregatedTestResult() {
        runs.push(loaded.makeEmptyAggregatedTestResult.apply(this, arguments));
        return runs[runs.length - 1];
      },
    });
  };
  process.on('exit', () => quietly(() => {
    if (runs.some((run) => run.testResults.length < run.numTotalTestSuites)) {
      record('broken', '', [], 'Jest ended before it had run every file.');
    }
  }));
}

function watchVitest(program) {
  const record = recorder('Vitest');
  const errors = (task) => ((task.result || {}).errors || []).map((e) => [e.stack || e.message, e.diff].join('\n'));
  const recordTask = (file, task, titles) => {
    const state = (task.result || {}).state;
    if (task.tasks) {
      if (errors(task).length > 0) record('broken', file, [], errors(task).join('\n'));
      for (const child of task.tasks) recordTask(file, child, titles.concat(child.name));
    } else if (state === 'fail') {
      record('failed', file, titles, errors(task).join('\n'));
    } else if (state === 'pass') {
      record(task.fails ? 'skipped' : 'passed', file, titles);
    } else if ([state, task.mode].some((word) => word === 'skip' || word === 'todo')) {
      record('skipped', file, titles);
    } else {
      record('broken', file, [], 'Vitest ended before it had run every test.');
    }
  };
  let vitest;
  process.on('exit', () => quietly(() => {
    for (const file of vitest.state.getFiles()) recordTask(file.filepath, file, []);
  }));
  // The sequencer is the one public class that is handed the whole run.
  const entry = require('url').pathToFileURL(path.join(path.dirname(program), 'dist/node.js')).href;
  new Function('entry', 'return import(entry)')(entry).then(({ BaseSequencer }) => {
    const sort = BaseSequencer.prototype.sort;
    BaseSequencer.prototype.sort = function () {
      vitest = this.ctx;
      return sort.apply(this, arguments);
    };
  }).catch(() => {});
}

quietly(() => {
  const nested = process.env.JEST_WORKER_ID || process.env.VITEST_WORKER_ID;
  if (nested || !require('worker_threads').isMainThread) return;
  const program = fs.realpathSync(process.argv[1]);
  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(program)) watchJest();
  if (/\/vitest\/vitest\.mjs$/.test(program)) watchVitest(program);
});
