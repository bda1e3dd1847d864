using System.Runtime.InteropServices;
using Kenning.Client;

namespace Kenning.Server
{
    /// <summary>The C library's server, as kenning.h describes it. A <c>byte</c> stands for C's <c>bool</c>.</summary>
    internal static unsafe class Native
    {
        private const string Library = "kenning_c";
        private const CallingConvention Cdecl = CallingConvention.Cdecl;

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern byte* kenning_server_error_message();

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_new(byte* world, ulong* server);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_free(ulong server);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_wait(ulong server, ulong* nowUs);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_tick(ulong server, ulong nowUs);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_shut_down(ulong server);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_threads(ulong server, uint threads);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_state(ulong server, ServerState* state);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_listen(
            ulong server, byte** urls, nuint count, NativeListenOptions* options);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_url(ulong server, uint index, byte** url);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_poll_event(ulong server, NativeEvent* @event);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_admit(
            ulong server, ulong greeting, byte* profile, byte* role, Session* session);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_reject(ulong server, ulong greeting, uint code, byte* explanation);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_kick(ulong server, Session session, uint code, byte* explanation);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_poll_input(ulong server, NativeInput* input);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_refuse(ulong server, ulong command, uint code);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_refuse_as_busy(ulong server, ulong command);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_defer(ulong server, ulong command);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_confirm(ulong server, ulong command);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_allow(ulong server, ulong request);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_deny(ulong server, ulong request, uint code);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_spawn(
            ulong server, byte* archetype, RealmId realm, Vec3 point, NativeValue* fields, nuint count,
            Entity* entity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_despawn(ulong server, Entity entity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set(ulong server, Entity entity, NativeValue* fields, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_position(ulong server, Entity entity, Vec3 point);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_teleport(ulong server, Entity entity, Vec3 point);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_velocity(ulong server, Entity entity, Vec3 velocity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_move_to_realm(ulong server, Entity entity, RealmId realm, Vec3 point);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_wide_radius(ulong server, Entity entity, double radius);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_is_alive(ulong server, Entity entity, byte* isAlive);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_archetype_of(ulong server, Entity entity, byte** name);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_position(ulong server, Entity entity, Vec3* point, RealmId* realm);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_value(ulong server, Entity entity, byte* field, NativeValue* value);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_network_id(ulong server, Entity entity, uint* id);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_entities(ulong server, Entity* entities, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_positions(ulong server, NativeBatch* batch);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_many(ulong server, byte* field, NativeBatch* batch);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_attach(ulong server, Entity child, Entity parent, Vec3 offset);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_attach_in_place(ulong server, Entity child, Entity parent);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_detach(ulong server, Entity child);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_spawn_child(
            ulong server, byte* archetype, Entity parent, Vec3 offset, NativeValue* fields, nuint count,
            Entity* entity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_parent(ulong server, Entity child, Entity* parent);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_children(
            ulong server, Entity parent, Entity* children, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_offset(ulong server, Entity child, Vec3* offset);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_pose(ulong server, Entity entity, NativePose* pose);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_profile(ulong server, Session session, byte* profile);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_clear_profile(ulong server, Session session);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_control(ulong server, Session session, Entity entity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_control_all(
            ulong server, Session session, Entity* entities, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_follow(ulong server, Session session, Entity entity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_place(ulong server, Session session, RealmId realm, Vec3 point);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_enter_realm(ulong server, Session session, RealmId realm);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_radius(ulong server, Session session, double radius);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_mask(ulong server, Session session, uint mask);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_hidden(
            ulong server, Session session, Entity* entities, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_pins(ulong server, Session session, Entity* entities, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_viewpoints(
            ulong server, Session session, Viewpoint* viewpoints, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_keys(
            ulong server, Session session, byte* set, ulong* keys, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_byte_budget(ulong server, Session session, uint bytesPerSecond);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_stall_timeout(ulong server, Session session, uint timeoutMs);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_withhold_view(ulong server, Session session, byte isWithheld);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_withhold_group(
            ulong server, Session session, byte* set, ulong key, byte isWithheld);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_sessions(ulong server, Session* sessions, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_controlled(ulong server, Session session, Entity* entity);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_all_controlled(
            ulong server, Session session, Entity* entities, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_realm_of(ulong server, Session session, RealmId* realm);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_why(
            ulong server, Session session, Entity entity, byte* field, byte* isHeld, byte** reason);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_session_state(ulong server, Session session, SessionState* state);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_emit(
            ulong server, NativeRoute* route, byte* @event, NativeValue* fields, nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_realm(ulong server, byte* name, RealmId* realm);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_add_realm(ulong server, byte* name, byte* keys, RealmId* realm);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_remove_realm(ulong server, RealmId realm);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_walls(
            ulong server, RealmId realm, Vec3 min, Vec3 max, byte isOpaque);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_realm_name(ulong server, RealmId realm, byte** name);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_realms(ulong server, RealmId* realms, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_realms_to_step(
            ulong server, RealmId* realms, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_entities_in(
            ulong server, RealmId realm, Entity* entities, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_sessions_in(
            ulong server, RealmId realm, Session* sessions, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_rewind_position(
            ulong server, Session session, double tick, Entity entity, Vec3* point);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_rewind_value(
            ulong server, Session session, double tick, Entity entity, byte* field, NativeValue* value);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_rewind_near(
            ulong server, Session session, double tick, Vec3 point, double radius, Hit* hits, nuint capacity,
            nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_rewind_along_ray(
            ulong server, Session session, double tick, Vec3 origin, Vec3 direction, double length, double radius,
            Hit* hits, nuint capacity, nuint* count);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_open_link(ulong server, byte* address, byte* entropy, Link* link);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_receive(
            ulong server, Link link, byte* bytes, nuint length, ulong afterTickUs);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_datagram_size(ulong server, Link link, nuint bytes);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_receive_datagram(
            ulong server, Link link, byte* bytes, nuint length, ulong afterTickUs);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_note_read(ulong server, ulong afterTickUs);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_set_congested(ulong server, Link link, byte isCongested);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_link_lost(ulong server, Link link);

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern int kenning_server_outgoing(ulong server, NativeOutgoing** outgoing, nuint* count);
    }
}
