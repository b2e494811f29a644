// Reads trials from standard input, one JSON object a line, and prints iam-simulate's answer to each on a line of its own.
// NODE_PATH must hold @cloud-copilot/iam-simulate.
'use strict';

const readline = require('node:readline');
const { runSimulation } = require('@cloud-copilot/iam-simulate');

/**
 * @typedef {{Version: string, Statement: object | object[]}} Policy
 * @typedef {object} Trial
 * @property {Policy[]} policies
 * @property {Policy} [boundary]
 * @property {string} action
 * @property {string} resource
 * @property {Record<string, string>} context
 */

const account = '123456789012';

/**
 * @param {Policy} policy
 * @param {number} index
 * @returns {{name: string, policy: Policy}}
 */
function named(policy, index) {
  return { name: `policy-${index}`, policy };
}

/**
 * @param {Trial} trial
 * @returns {Promise<string>} Allowed, ExplicitlyDenied, ImplicitlyDenied, or the simulator's objection
 */
async function decide(trial) {
  const response = await runSimulation({
    request: {
      principal: `arn:aws:iam::${account}:user/ana`,
      action: trial.action,
      resource: { resource: trial.resource, accountId: account },
      contextVariables: trial.context,
    },
    identityPolicies: trial.policies.map(named),
    permissionBoundaryPolicies: trial.boundary && [named(trial.boundary, 0)],
    serviceControlPolicies: [],
    resourceControlPolicies: [],
  }, {});
  return response.resultType === 'error' ? JSON.stringify(response.errors) : response.overallResult;
}

/** @returns {Promise<void>} */
async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(await decide(JSON.parse(line)));
  }
}

main();
