using Kenning.Client;
using Kenning.Generated.Server;
using Kenning.Server;
class Examples(GameServer server, ServerEvent next) {
void example2() {
if (next.Command.TryGet(out FeedCommand feed) && feed.Grams == 0) server.Refuse(next.Command, 100);
}
void Publish(Entity[] pack, System.Numerics.Vector2[] points, byte[] meals, int[] fed)
{
    server.SetPositions(pack, points);
    server.SetMany(WolfEntity.MealField, new Rows(pack, only: fed), meals);
}
void example4() {
var hits = new Hit[1];
while (server.PollInput(out ReceivedInput input))
{
    if (input.IsRepeat || !input.TryGet(out ShootInput shot)) continue;
    GameServer.Rewound drawn = server.Rewind(input.Session, input.DrawnTick);
    if (drawn.AlongRay(new Vec3(0, 500, 0), shot.Aim, length: 200, radius: 0.5, hits) == 0) continue;
    server.Despawn(hits[0].Entity);
}
}
}
