using System;
using System.Collections.Generic;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        private readonly Lease events = new Lease("Read a command before the next PollEvent.");
        private readonly Lease inputs = new Lease("Read an input before the next PollInput.");
        private readonly Dictionary<int, string> commandNames = new Dictionary<int, string>();

        /// <summary>Gives the next thing that the game should know. Take them all before each tick.</summary>
        public bool PollEvent(out ServerEvent next)
        {
            var native = new NativeEvent { Size = (nuint)sizeof(NativeEvent) };
            events.End();
            Check(kenning_server_poll_event(handle, &native));
            bool isCommand = native.Kind == ServerEventKind.Command;
            LentFields fields = isCommand ? Lend(events, native.Index, native.Name, native.Fields) : default;
            next = new ServerEvent(native, fields);
            GC.KeepAlive(this);
            return native.Kind != ServerEventKind.None;
        }

        /// <summary>
        /// Gives the next session's input for the coming tick. Take them all in each tick, after the events.
        /// </summary>
        public bool PollInput(out ReceivedInput next)
        {
            var native = new NativeInput { Size = (nuint)sizeof(NativeInput) };
            inputs.End();
            Check(kenning_server_poll_input(handle, &native));
            bool hasCome = native.Session != default;
            LentFields fields = hasCome ? Lend(inputs, native.Index, native.Name, native.Fields) : default;
            next = new ReceivedInput(native, fields);
            return hasCome;
        }

        /// <summary>
        /// Lets a client in. Its profile says what it sees, and its role which commands it may send. A greeting goes
        /// stale a second after the world's <c>admission_ms</c>.
        /// </summary>
        public Session Admit(Greeting greeting, string? profile, string? role = null)
        {
            arena.Reset();
            Session found;
            Check(kenning_server_admit(handle, greeting.Ticket, arena.Optional(profile), arena.Optional(role), &found));
            return found;
        }

        /// <summary>Turns a client away, with a code of 100 or more.</summary>
        public void Reject(Greeting greeting, uint code, string explanation = "") =>
            Check(kenning_server_reject(handle, greeting.Ticket, code, arena.Reset().Text(explanation)));

        /// <summary>Closes a session, with a code of 100 or more.</summary>
        public void Kick(Session session, uint code, string explanation = "") =>
            Check(kenning_server_kick(handle, session, code, arena.Reset().Text(explanation)));

        /// <summary>Tells a command's client that it was not applied, with a code of 100 or more.</summary>
        public void Refuse(in ReceivedCommand command, uint code) =>
            Check(kenning_server_refuse(handle, command.Ticket, code));

        /// <summary>Tells a command's client that the game cannot take it now.</summary>
        public void RefuseAsBusy(in ReceivedCommand command) =>
            Check(kenning_server_refuse_as_busy(handle, command.Ticket));

        /// <summary>
        /// Puts a command's outcome off, until it is confirmed or refused or its session's end is polled. Call it
        /// before the next tick.
        /// </summary>
        public void Defer(in ReceivedCommand command) => Check(kenning_server_defer(handle, command.Ticket));

        /// <summary>Counts a deferred command as applied.</summary>
        public void Confirm(in ReceivedCommand command) => Check(kenning_server_confirm(handle, command.Ticket));

        /// <summary>Lets a session hold the group that it asked for.</summary>
        public void Allow(GroupRequest request) => Check(kenning_server_allow(handle, request.Ticket));

        /// <summary>Denies a request, with a code of 100 or more, or with 0 for the engine's own.</summary>
        public void Deny(GroupRequest request, uint code = 0) =>
            Check(kenning_server_deny(handle, request.Ticket, code));

        private LentFields Lend(Lease lease, int index, byte* name, in NativeValue fields)
        {
            if (!commandNames.TryGetValue(index, out string known)) commandNames[index] = known = LentText(name);
            return new LentFields(this, lease, index, known, fields);
        }
    }
}
