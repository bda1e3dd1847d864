import { type Connection, type EntityRef, Refusal } from "@kenning/client";
import type { Convention, Inspection } from "./conventions.js";

const RETRY_MS = 200;

/** The entity that the user has picked, and what the server says of it. */
export class Inspector {
  /** Absent until the server has answered, and for good if it has inspection off. */
  report: Inspection | undefined;
  /** Rises each time that the pick changes. */
  picks = 0;
  /** The picked entity's network id, while it is held. */
  private id: number | undefined;
  /** The command that asked about the pick. */
  private sequence = Infinity;
  /** Reports that come before that command is applied are of the entity picked before. */
  private isAnswered = false;

  constructor(
    private readonly connection: Connection,
    private readonly has: (convention: Convention) => boolean,
  ) {}

  get isOn(): boolean {
    return this.has("Inspect") && this.has("Inspection");
  }

  get canPickUnheld(): boolean {
    return this.isOn && this.has("InspectNear");
  }

  get entity(): EntityRef | undefined {
    return this.id === undefined ? undefined : this.connection.store.entity(this.id);
  }

  pick(id: number): void {
    this.forget();
    this.id = id;
    if (this.isOn) this.ask("Inspect", { id });
  }

  /** Has the server pick, since it knows of entities that the client does not. */
  pickNear(point: [number, number]): void {
    if (!this.canPickUnheld) return this.drop();
    this.forget();
    this.ask("InspectNear", { point });
  }

  drop(): void {
    if (this.sequence < Infinity && this.has("StopInspecting")) {
      this.connection.sendCommand("StopInspecting", {});
    }
    this.forget();
  }

  forget(): void {
    this.picks++;
    this.id = this.report = undefined;
    this.sequence = Infinity;
    this.isAnswered = false;
  }

  /** Lets go of an id that has left, since it may come to name another entity. */
  onFrame(isReset: boolean): void {
    if (isReset || !this.entity) this.id = undefined;
  }

  onReport(report: Inspection): void {
    if (!this.isAnswered) return;
    this.report = report;
    this.id = report.held ? report.id : undefined;
  }

  private ask(command: "Inspect" | "InspectNear", fields: Record<string, number | number[]>): void {
    const sequence = this.connection.sendCommand(command, fields, (outcome) => {
      if (this.sequence !== sequence) return;
      this.isAnswered = outcome.status === "applied";
      if (outcome.status !== "refused") return;
      // Picks that come fast, as from a key, must not lose the last.
      if (outcome.reason !== Refusal.rate) return this.drop();
      setTimeout(() => {
        if (this.sequence === sequence) this.ask(command, fields);
      }, RETRY_MS);
    });
    this.sequence = sequence;
  }
}
