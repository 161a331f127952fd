#!/usr/bin/env node
import { Command } from "commander";

await new Command("countersign").description("A coding agent for GitHub that you host yourself").parseAsync();
