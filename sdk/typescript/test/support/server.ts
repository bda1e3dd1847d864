import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { onTestFinished, vi } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import { bodies, type Bytes } from "./wire.js";

export const eventually = <T>(check: () => T) =>
  vi.waitFor(check, { interval: 2, timeout: 60_000 });

/** The server's end of one link. */
export class Peer {
  private readonly unread: number[][] = [];

  constructor(readonly socket: WebSocket) {
    socket.on("message", (data: Buffer) => this.unread.push(...bodies(data)));
  }

  send(...messages: Bytes[]) {
    this.socket.send(Uint8Array.from(messages.flat()));
  }

  /** The body of the client's next message of a type. */
  next(type: number): Promise<number[]> {
    return eventually(() => {
      const index = this.unread.findIndex((body) => body[0] === type);
      if (index < 0) throw new Error(`no message of type ${type} came`);
      return this.unread.splice(index, 1)[0];
    });
  }
}

/** A WebSocket server on loopback that the test plays by hand. It ends with the test. */
export async function mockServer() {
  const server = new WebSocketServer({
    host: "127.0.0.1",
    port: 0,
    verifyClient: () => mock.isAccepting,
  });
  await once(server, "listening");
  const peers: Peer[] = [];
  server.on("connection", (socket) => peers.push(new Peer(socket)));
  onTestFinished(() => {
    for (const socket of server.clients) socket.terminate();
    server.close();
  });
  const mock: { url: string; isAccepting: boolean; accept(): Promise<Peer> } = {
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
    isAccepting: true,
    accept: () =>
      eventually(() => {
        if (peers.length === 0) throw new Error("no client came");
        return peers.shift()!;
      }),
  };
  return mock;
}
