import type { Connection, EntityRef } from "@kenning/client";
import type { Convention, Inspection } from "./conventions.js";

/** The entity that the user has picked, and what the server says of it. */
export class Inspector {
  /** Absent until the server has answered, and for good if it has inspection off. */
  report: Inspection | undefined;
  /** The picked entity's network id, while it is held. */
  private id: number | undefined;
  /** Reports that come before this command is applied are of the entity picked before. */
  private sequence = Infinity;

  constructor(
    private readonly connection: Connection,
    private readonly has: (convention: Convention) => boolean,
  ) {}

  get isOn(): boolean {
    return this.has("Inspect") && this.has("Inspection");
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
    if (!this.isOn || !this.has("InspectNear")) return this.drop();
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
    this.id = this.report = undefined;
    this.sequence = Infinity;
  }

  /** Lets go of an id that has left, since it may come to name another entity. */
  onFrame(isReset: boolean): void {
    if (isReset || !this.entity) this.id = undefined;
  }

  onReport(report: Inspection): void {
    if (this.connection.store.lastApplied < this.sequence) return;
    this.report = report;
    this.id = report.held ? report.id : undefined;
  }

  private ask(command: "Inspect" | "InspectNear", fields: Record<string, number | number[]>): void {
    const sequence = this.connection.sendCommand(command, fields, ({ status }) => {
      if (status === "refused" && this.sequence === sequence) this.drop();
    });
    this.sequence = sequence;
  }
}
