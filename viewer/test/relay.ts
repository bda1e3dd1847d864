import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import { seeded } from "../../sdk/typescript/test/support/random.js";

const LOOPBACK = "127.0.0.1";

/** Passes UDP packets between clients and a server on loopback, and drops some in each direction. */
export class Relay {
  dropped = 0;
  readonly #random = seeded(1);
  readonly #front = createSocket("udp4");
  /** By the client's port, so that the server can tell clients apart. */
  readonly #backs = new Map<number, Socket>();

  private constructor(
    private readonly server: URL,
    public lossPercent: number,
  ) {
    this.#front.on("message", (packet, { port }) =>
      this.#pass(packet, this.#backFor(port), Number(server.port)),
    );
  }

  static async start(serverUrl: string, lossPercent: number): Promise<Relay> {
    const relay = new Relay(new URL(serverUrl), lossPercent);
    await once(relay.#front.bind(0, LOOPBACK), "listening");
    return relay;
  }

  /** The server's URL, by way of the relay. */
  get url(): string {
    return `https://${LOOPBACK}:${this.#front.address().port}${this.server.hash}`;
  }

  close(): void {
    for (const socket of [this.#front, ...this.#backs.values()]) socket.close();
  }

  #backFor(client: number): Socket {
    let back = this.#backs.get(client);
    if (!back) {
      back = createSocket("udp4", (packet) => this.#pass(packet, this.#front, client));
      this.#backs.set(client, back.bind(0, LOOPBACK));
    }
    return back;
  }

  #pass(packet: Buffer, from: Socket, port: number): void {
    if (this.#random(100) < this.lossPercent) this.dropped++;
    else from.send(packet, port, LOOPBACK);
  }
}
