import type { Command } from 'commander';
import type { DeployOptions } from '../actions/deploy.js';
import { addCommand, regionOption, stageOption } from '../options.js';

export function addDeployCommand(program: Command): void {
  addCommand(program, {
    usage: 'deploy',
    description: "Deploy this folder's serverless.yml to AWS, and apply its contracts",
    example: 'deploy --stage prod --region eu-west-1',
  })
    .addOption(stageOption().makeOptionMandatory())
    .addOption(regionOption())
    .option('--contracts <dir>', 'the contracts to apply', 'contracts')
    .option('--dry-run', 'check the project and write the template to .serverless/, without calling AWS')
    .action(async (options: DeployOptions) => (await import('../actions/deploy.js')).deploy(options));
}
