// Reads trials from standard input, one JSON object a line, and prints iam-simulate's answer to each on a line of its own.
// NODE_PATH must hold @cloud-copilot/iam-simulate.
'use strict';

const readline = require('node:readline');
const { runSimulation } = require('@cloud-copilot/iam-simulate');

/**
 * @typedef {{Version: string, Statement: object | object[]}} Policy
 * @typedef {{name: string, policy: Policy}} NamedPolicy
 * @typedef {object} Trial
 * @property {string} principal
 * @property {string} action
 * @property {string} resource
 * @property {string} owner
 * @property {Record<string, string[]>} context
 * @property {Policy[]} [policies]
 * @property {Policy} [boundary]
 * @property {Policy} [resourcePolicy]
 * @property {Policy[][]} [scps]
 * @property {Policy[][]} [rcps]
 */

/**
 * @param {Policy} policy
 * @param {number} index
 * @returns {NamedPolicy}
 */
function named(policy, index) {
  return { name: `policy-${index}`, policy };
}

/**
 * @param {Policy[]} policies
 * @param {number} index
 * @returns {{orgIdentifier: string, policies: NamedPolicy[]}}
 */
function level(policies, index) {
  return { orgIdentifier: `ou-${index}`, policies: policies.map(named) };
}

/**
 * @param {Trial} trial
 * @returns {Promise<string>} Allowed, ExplicitlyDenied, ImplicitlyDenied, or the simulator's objection
 */
async function decide(trial) {
  const response = await runSimulation({
    request: {
      principal: trial.principal,
      action: trial.action,
      resource: { resource: trial.resource, accountId: trial.owner },
      contextVariables: trial.context,
    },
    identityPolicies: (trial.policies ?? []).map(named),
    permissionBoundaryPolicies: trial.boundary && [named(trial.boundary, 0)],
    resourcePolicy: trial.resourcePolicy,
    serviceControlPolicies: (trial.scps ?? []).map(level),
    resourceControlPolicies: (trial.rcps ?? []).map(level),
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
