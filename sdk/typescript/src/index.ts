export { Client } from "./client.js";
export { connect, Connection } from "./connection.js";
export { CloseReason, KenningError } from "./errors.js";
export { PROTOCOL_VERSION } from "./messages.js";
export { Denial, Refusal } from "./outcomes.js";
export { Pose } from "./pose.js";
export { Prediction } from "./prediction.js";
export { schemaOf } from "./schema-of.js";

export type { Aggregate, Tile } from "./aggregate.js";
export type { Section } from "./binding/check.js";
export type {
  ArchetypeInfo,
  CachedCatalog,
  Catalog,
  CommandInfo,
  EventInfo,
  FieldInfo,
  SetInfo,
} from "./catalog.js";
export type { CatalogCache, ConnectionOptions } from "./connection.js";
export type { EntityRef } from "./entities.js";
export type { CloseInfo, ErrorKind } from "./errors.js";
export type { FieldType, Member } from "./field-type.js";
export type { Fog, TileArray } from "./fog.js";
export type { Footprint } from "./footprint.js";
export type { GroupChange, Groups } from "./groups.js";
export type { Limits } from "./limits.js";
export type { LinkQuality } from "./messages.js";
export type { Point } from "./motions.js";
export type { ClientOptions, Frame, State, TimelineOptions } from "./options.js";
export type { CommandOutcome, RequestOutcome } from "./outcomes.js";
export type { Rotation } from "./pose.js";
export type { PredictionOptions } from "./prediction.js";
export type { Realm, View } from "./realm.js";
export type {
  ArchetypeSpec,
  ArgumentsOf,
  ColumnsOf,
  ElementSpec,
  FieldSpecs,
  KeySpec,
  NamedValuesOf,
  OwnedEntity,
  PendingInput,
  Schema,
  ReceivedEvent,
  RowItemsOf,
  RowValuesOf,
  TeamValuesOf,
  TypeSpec,
  ValuesOf,
} from "./schema.js";
export type { Store } from "./store.js";
export type { RealArray, Table } from "./table.js";
export type {
  Transport,
  TransportEvents,
  TransportLink,
  WebSocketConstructor,
} from "./transport.js";
export type { Ball, Box, Column, Item, Key, Struct, UnknownName, Value } from "./values.js";
export type { CertificateHash } from "./web-transport.js";
