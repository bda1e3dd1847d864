// sdk/typescript/test/support/visitor.ts and the SDK, as of 0.1.0. Built by scripts/freeze.
import{createConnection as Bn}from"node:net";var Z=class{constructor(){this.ceiling=250}reset(){this.ceiling=250}nextDelay(){let e=this.ceiling*(.5+Math.random()/2);return this.ceiling=Math.min(2*this.ceiling,
1e4),e}};var S={version:1,rejected:2,handshakeTimeout:3,malformed:4,abuse:5,stalled:6,kicked:7,full:8,shutdown:9,overflow:10,replaced:11},f=class extends Error{constructor(t,n,i={}){
super(n,i);this.name="KenningError";this.kind=t,this.close=i.close}};function a(r){return new f("malformed",`the server sent malformed data: ${r}`)}function w(r,e){
return new f("limit",`over the client's limit of ${e} ${r}`)}function u(r){return new f("usage",r)}function Ee(r,e,t){return r instanceof f?r:new f(e,t,{cause:r})}var N={vec2:2,vec3:3,quat:4},rt=1<<20,tt=23,Gt=128;function ee(r,e){let t=r.var32();if(e&&!e(t))throw a(`type ${t} cannot be an element here`);let n=r.enter(),i=Kt(
r,t);return r.leave(n),i}function Kt(r,e){if(e>=2&&e<=9)return{kind:"integer",bits:8<<(e-2)%4,signed:e>=6,variable:!1};switch(e){case 1:return{kind:"bool"};case 10:case 11:{
let t=r.u8();if(![8,16,32,64].includes(t))throw a(`an integer type of ${t} bits`);return{kind:"integer",bits:t,signed:e===11,variable:!0}}case 12:return{kind:"f\
loat",bits:16};case 13:return{kind:"float",bits:32};case 14:return{kind:"float",bits:64};case 15:{let[t,n]=r.f64s(2);if(!Ie(t,n))throw a(`a quantized range of ${t}\
 to ${n}`);return{kind:"quantized",min:t,max:n,bits:nt(r)}}case 16:return{kind:"angle",bits:nt(r)};case 17:return{kind:"vec2",element:Fe(r)};case 18:return{kind:"\
vec3",element:Fe(r)};case 19:return{kind:"quat",element:Fe(r)};case 20:{let t=r.within(1,65536,"an enum's size");return{kind:"enum",names:Array.from({length:t},
()=>r.string())}}case 21:return{kind:"string",cap:Oe(r)};case 22:return{kind:"bytes",cap:Oe(r)};case tt:return{kind:"list",cap:Oe(r),element:ee(r,t=>t!==tt)};case 24:
return{kind:"reference"};case 25:return{kind:"box"};case 26:return{kind:"ball"}}if(e>=Gt)return{kind:"extension",code:e,cap:rt};throw new f("unsupported",`the c\
atalog uses field type ${e}, which this SDK does not know: upgrade it`)}function Ie(r,e){return e>r&&Number.isFinite(e-r)}function Fe(r){return ee(r,e=>e>=12&&e<=
15)}function Oe(r){return r.within(0,rt,"a cap")}function nt(r){let e=r.u8();if(e<1||e>32)throw a(`a type of ${e} bits`);return e}var Xt=new TextEncoder;function W(r){return Xt.encode(r)}var g=class{constructor(){this.length=0;this.data=new Uint8Array(64)}get written(){return this.data.subarray(
0,this.length)}raw(e){let t=this.extend(e.length);return this.data.set(e,t),this}u8(e){let t=this.extend(1);return this.data[t]=e,this}fixed(e,t){let n=BigInt(e);
for(let i=0;i<t;i++,n>>=8n)this.u8(Number(n&255n));return this}f32(e){let t=this.extend(4);return new DataView(this.data.buffer).setFloat32(t,e,!0),this}f64(e){
let t=this.extend(8);return new DataView(this.data.buffer).setFloat64(t,e,!0),this}varint(e){for(;e>=128;e=Math.floor(e/128))this.u8(128|e%128);return this.u8(e)}var64(e){
for(;e>=128n;e>>=7n)this.u8(128|Number(e&127n));return this.u8(Number(e))}bytes(e){return this.varint(e.length).raw(e)}extend(e){let t=this.length;if(this.length+=
e,this.length>this.data.length){let n=new Uint8Array(Math.max(this.length,2*this.data.length));n.set(this.data),this.data=n}return t}};var Yt=65520,Jt=new RegExp("\\p{Surrogate}","u");function Le(r,e,t,n){let i=s=>u(`${n} must be ${s}`);switch(e.kind){case"bool":if(typeof t!="boolean")throw i("\
a boolean");return r.u8(Number(t));case"integer":{let s=te(t,e.bits,e.signed,n);return e.variable?r.var64(e.signed?s<<1n^s>>63n:s):r.fixed(s,e.bits/8)}case"floa\
t":if(!q(t))throw i("a finite number");if(e.bits===64)return r.f64(t);if(e.bits===32&&Number.isFinite(Math.fround(t)))return r.f32(t);if(e.bits===16&&Math.abs(t)<
Yt)return r.fixed(Qt(t),2);throw i(`within the range of an f${e.bits}`);case"quantized":{let{min:s,max:o,bits:d}=e;if(!q(t)||t<s||t>o)throw i(`a number from ${s}\
 to ${o}`);return r.fixed(Math.round((t-s)/(o-s)*(2**d-1)),Math.ceil(d/8))}case"angle":{if(!q(t))throw i("a finite number");let s=t/(2*Math.PI),o=2**e.bits;return r.
fixed(Math.round((s-Math.floor(s))*o)%o,Math.ceil(e.bits/8))}case"vec2":case"vec3":case"quat":if(!Array.isArray(t)||t.length!==N[e.kind])throw i(`an array of ${N[e.
kind]} numbers`);return it(r,e.element,t,n);case"list":if(!Array.isArray(t)||t.length>e.cap)throw i(`an array of at most ${e.cap} values`);return it(r.varint(t.
length),e.element,t,n);case"enum":if(typeof t!="number"||e.names[t]===void 0)throw i(`an index from 0 to ${e.names.length-1}`);return r.varint(t);case"string":{
let s=typeof t=="string"?W(t):void 0;if(s&&Jt.test(t))throw i("well-formed Unicode");if(!s||s.length>e.cap)throw i(`a string of at most ${e.cap} bytes`);return r.
bytes(s)}case"bytes":case"extension":if(!(t instanceof Uint8Array)||t.length>e.cap)throw i(`a Uint8Array of at most ${e.cap} bytes`);return r.bytes(t);case"refe\
rence":return r.var64(te(t,53,!1,n));case"box":{let{min:s,max:o}=t??{};if(!P(s)||!P(o)||s.length!==o.length||o.some((d,l)=>d<s[l]))throw i("a box of 2 or 3 axes\
 whose max is no less than its min");return ne(r.u8(s.length),[...s,...o])}case"ball":{let{center:s,radius:o}=t??{};if(!P(s)||!q(o)||o<0)throw i("a ball of 2 or\
 3 axes whose radius is not negative");return ne(r.u8(s.length),[...s,o])}}}function te(r,e,t,n){if(typeof r=="bigint"||typeof r=="number"&&Number.isSafeInteger(
r)){let i=BigInt(r);if(i===(t?BigInt.asIntN(e,i):BigInt.asUintN(e,i)))return i}throw u(`${n} must be ${t?"a signed":"an unsigned"} integer of ${e} bits`)}function P(r){
return Array.isArray(r)&&(r.length===2||r.length===3)&&Array.from(r).every(q)}function ne(r,e){for(let t of e)r.f64(t);return r}function it(r,e,t,n){for(let i=0;i<
t.length;i++)Le(r,e,t[i],`${n}[${i}]`);return r}function q(r){return Number.isFinite(r)}function Qt(r){let e=Math.abs(r),t=-14;for(;e>=2**(t+1);)t++;let n=e/2**
(t-10),i=Math.round(n);return i-n===.5&&i%2===1&&i--,(r<0||Object.is(r,-0)?32768:0)+(t+14)*1024+i}var re=1;var st=64,ot=4096,Zt=16;function at(r){let e=W(r.kind),t=typeof r.token=="string"?W(r.token):r.token;if(e.length>st)throw u(`the session kind is over ${st} byte\
s`);if(t.length>ot)throw u(`the token is over ${ot} bytes`);let n=Uint8Array.from(r.catalogHash.match(/../g)??[],s=>parseInt(s,16));return new g().u8(1).raw(W("\
KENN")).varint(re).varint(0).bytes(e).bytes(t).bytes(n).bytes(r.resumeToken??new Uint8Array(0)).varint(r.appliedTick).written}function dt({epoch:r,tick:e}){return new g().
u8(2).u8(r).varint(e).written}function lt(r){let e=r.var32();if(e!==re)throw new f("version",`the server speaks protocol version ${e} and this client version ${re}`);
r.var64();let t={resumed:(r.u8()&1)!==0,tick:r.var53(),catalogHash:Array.from({length:8},()=>r.u8().toString(16).padStart(2,"0")).join(""),catalog:r.bytes(),resumeToken:r.
bytes(),graceMs:r.var32(),largestBody:r.var32(),largestFrame:r.var32(),nextCommand:r.var53(),nextRequest:r.var53()},{length:n}=t.resumeToken;if(n!==0&&n!==Zt)throw a(
`a resume token of ${n} bytes`);return t}var en=new Map([[S.version,{text:`it does not speak protocol version ${re}`}],[S.rejected,{text:"the session was reject\
ed"}],[S.handshakeTimeout,{text:"the handshake took too long",reconnect:!0}],[S.malformed,{text:"the client sent malformed input"}],[S.abuse,{text:"the client k\
ept exceeding a limit"}],[S.stalled,{text:"frames went unacknowledged",reconnect:!0}],[S.kicked,{text:"the session was kicked"}],[S.full,{text:"it is full",reconnect:!0}],
[S.shutdown,{text:"it is shutting down",reconnect:!0}],[S.overflow,{text:"too much reliable data was waiting",reconnect:!0}],[S.replaced,{text:"the session was \
resumed on another link"}]]);function ht(r){let e={reason:r.var32(),code:r.var32(),explanation:r.string()},t=en.get(e.reason),n=`the server closed the link: ${t?.
text??`reason ${e.reason}`}`;e.code!==0&&(n+=`, with code ${e.code}`),e.explanation&&(n+=` (${e.explanation})`);let i=e.reason===S.version?"version":"closed";return{
error:new f(i,n,{close:e}),reconnect:t?.reconnect??!1}}var tn=200,ie=class{constructor(){this.isUnsent=!1;this.sentAt=-1/0}get dueAt(){return this.isUnsent?this.sentAt+tn:1/0}set(e){if(e.length<3||e.length>16)throw u(
"a footprint needs 3 to 16 vertices");let t=e[0].length;if(!e.every(n=>P(n)&&n.length===t))throw u("a footprint's vertices must all have 2, or all have 3, finit\
e coordinates");this.latest=ne(new g().u8(t).u8(e.length),e.flat()).written,this.isUnsent=!0}writeDue(e,t,n){!this.latest||n<this.dueAt||(e.bytes(new g().u8(5).
u8(t.epoch).varint(t.tick).raw(this.latest).written),this.isUnsent=!1,this.sentAt=n)}resend(){this.isUnsent=this.latest!==void 0}forget(){this.latest=void 0,this.
isUnsent=!1}};var nn=["nothing","world","sphere","clientRegion"],_={profile:void 0,observer:"nothing",radius:0,leaveRadius:0,detail:0};function ct(r,e){let t=r.u8();if(t===0)
return;if(t!==2&&t!==3)throw a(`a realm of ${t} axes`);let n=r.var64(),i=r.optionalEntry(e.realmKinds,"realm kind"),s=r.var64(),o=r.u8();if(o<8||o>32)throw a(`a\
 realm with positions of ${o} bits`);let d=r.f64s(t),l=r.f64s(t);if(!d.every((m,v)=>Ie(m,l[v])))throw a("a realm's bounds are empty or infinite");let p=r.f64();
if(p<=0)throw a("a realm's cell side is not positive");let c=e.archetypes.map(()=>r.u8());if(c.some(m=>m>=o))throw a("a shift is not below the realm's bits");let h=Math.
max(...l.map((m,v)=>m-d[v]))/2**o;return{realm:{id:n,kind:i,tag:s,axes:t,min:d,max:l,cell:p,bits:o,quantum:h},shifts:c}}function ut(r,e){return{profile:r.optionalEntry(
e.profiles,"profile"),observer:rn(r.u8()),radius:r.f64(),leaveRadius:r.f64(),detail:r.u8()}}function rn(r){return nn[r]??r}var y=new Float64Array(1);var sn=Float64Array.from({length:31},(r,e)=>2**(Math.max(e,1)-25)),V=class r{constructor(e,t=0,n=0,i=0,s=1){this.encoding=e;this.size=t;this.min=n;this.span=i;this.
divisor=s}static of(e){switch(e.kind){case"bool":return new r(0);case"integer":return e.bits===64?void 0:e.variable?new r(e.signed?4:3,e.bits):new r(e.signed?2:
1,e.bits);case"float":return new r({16:5,32:6,64:7}[e.bits]);case"quantized":return new r(8,e.bits,e.min,e.max-e.min,2**e.bits-1);case"angle":return new r(8,e.bits,
0,2*Math.PI,2**e.bits);case"enum":return new r(9,e.names.length);case"reference":return new r(10);default:return}}get isByte(){return this.encoding===1&&this.size===
8}get isScaled(){return this.encoding===8}readScaled(e){return this.min+this.span*((e.packed(this.size)>>>0)/this.divisor)}read(e){let t=this.size;switch(this.encoding){case 0:
if(y[0]=e.u8(),y[0]>1)throw a("a bool is neither 0 nor 1");return;case 1:y[0]=e.word(t>>3)>>>0;return;case 2:y[0]=e.word(t>>3)<<32-t>>32-t;return;case 3:case 4:{
let n=e.varWord();if(t<32&&n>>>t)throw a(`a value does not fit ${t} bits`);this.encoding===3?y[0]=n>>>0:y[0]=n>>>1^-(n&1);return}case 5:{let n=e.word(2),i=n>>10&
31;if(i===31)throw a("a NaN or an infinity");let s=((n&1023)+(i===0?0:1024))*sn[i];y[0]=n>>15?-s:s;return}case 6:if(y[0]=e.view.getFloat32(e.take(4),!0),!Number.
isFinite(y[0]))throw a("a NaN or an infinity");return;case 7:if(y[0]=e.view.getFloat64(e.take(8),!0),!Number.isFinite(y[0]))throw a("a NaN or an infinity");return;case 8:
y[0]=this.readScaled(e);return;case 9:y[0]=e.within(0,t-1,"an enum's index");return;case 10:e.var53Words(),y[0]=e.high*2**32+(e.low>>>0);return}}};function Ne(r,e,t){
if(!t){r.low=r.word(4),r.high=r.word(4);return}if(r.varWords(),e){let n=-(r.low&1);r.low=(r.low>>>1|r.high<<31)^n,r.high=r.high>>>1^n}}function z(r){let e=ft(r);
return t=>(t.countObject(),e(t))}function ft(r){let e=V.of(r);if(e)return t=>(e.read(t),r.kind==="bool"?y[0]===1:y[0]);switch(r.kind){case"integer":return t=>(Ne(
t,r.signed,r.variable),r.signed?BigInt.asIntN(64,t.wordsAsBigInt()):t.wordsAsBigInt());case"vec2":case"vec3":case"quat":{let t=ft(r.element);return n=>mt(n,t,N[r.
kind])}case"list":{let t=z(r.element);return n=>mt(n,t,n.within(0,r.cap,"a list's length"))}case"string":return t=>t.string(r.cap);case"bytes":case"extension":return t=>t.
bytes(r.cap);case"box":return on;default:return an}}function mt(r,e,t){let n=[];for(;n.length<t;)n.push(e(r));return n}function on(r){let e=r.axes(),t=r.f64s(e),
n=r.f64s(e);if(n.some((i,s)=>i<t[s]))throw a("a box's max is below its min");return{min:t,max:n}}function an(r){let e=r.f64s(r.axes()),t=r.f64();if(t<0)throw a(
"a ball's radius is negative");return{center:e,radius:t}}function se(r,e){let t=r.take(e+7>>3);if((e&7)!==0&&r.data[r.at-1]>>(e&7)!==0)throw a("a mask marks a f\
ield that does not exist");return t}function pt(r,e,t){return(r.data[e+(t>>3)]&1<<(t&7))!==0}function gt(r){if(r.kind==="integer"&&r.bits===64)return new Me(r.signed,r.variable);let e=r.kind==="vec2"||r.kind==="vec3"||r.kind==="quat",t=e?r.element:r,n=V.
of(t);return n?new Ue(n,dn(t),e?N[r.kind]:1):new We(z(r))}function k(r,e){let t=new r.constructor(e);return new Uint8Array(t.buffer).set(new Uint8Array(r.buffer)),
t}var yt=[Uint8Array,Uint16Array,Uint32Array,Int8Array,Int16Array,Int32Array,Float32Array,Float64Array];function dn(r){switch(r.kind){case"bool":return 0;case"enu\
m":return 1;case"integer":return r.bits===8?r.signed?3:0:r.bits===16?r.signed?4:1:r.signed?5:2;case"float":return r.bits===64?7:6;default:return 7}}var Ue=class{constructor(e,t,n){
this.decoder=e;this.cell=t;this.lanes=n;this.data=new yt[t](0),this.isByte=e.isByte,this.isScaled=e.isScaled&&n===1}read(e,t){this.isByte?this.data[t]=e.u8():this.
isScaled?this.data[t]=this.decoder.readScaled(e):this.readAny(e,t)}readAny(e,t){let{data:n,lanes:i}=this;for(let s=t*i,o=s+i;s<o;s++)switch(this.decoder.read(e),
this.cell){case 0:n[s]=y[0];break;case 1:n[s]=y[0];break;case 2:n[s]=y[0];break;case 3:n[s]=y[0];break;case 4:n[s]=y[0];break;case 5:n[s]=y[0];break;case 6:n[s]=
y[0];break;case 7:n[s]=y[0];break}}resize(e){this.data=k(this.data,e*this.lanes)}replaceWithLast(e,t){this.data.copyWithin(e*this.lanes,t*this.lanes,(t+1)*this.
lanes)}clear(){this.data=new yt[this.cell](0)}},Me=class{constructor(e,t){this.signed=e;this.variable=t;this.words=new Int32Array(0);this.data=e?new BigInt64Array(
0):new BigUint64Array(0)}read(e,t){Ne(e,this.signed,this.variable),this.words[2*t+bt]=e.low,this.words[2*t+1-bt]=e.high}resize(e){this.data=k(this.data,e),this.
words=new Int32Array(this.data.buffer)}replaceWithLast(e,t){this.data.copyWithin(e,t,t+1)}clear(){this.data=this.data.slice(0,0),this.words=new Int32Array(0)}},
bt=new Int32Array(BigInt64Array.of(1n).buffer).indexOf(1),We=class{constructor(e){this.decode=e;this.data=[]}read(e,t){this.data[t]=this.decode(e)}resize(){}replaceWithLast(e,t){
this.data[e]=this.data[t],this.data.pop()}clear(){this.data.length=0}};var U=1<<29;function oe(r){return Number.isInteger(r)&&r>=0&&r<U}var j=class{constructor(){this.ids=new Uint32Array(0);this.length=0;this.hasStruck=!1}get view(){
return this.ids.subarray(0,this.length)}push(e){return this.length===this.ids.length&&(this.ids=k(this.ids,Math.max(16,2*this.length))),this.ids[this.length]=e,
this.length++}strike(e){this.ids[e]=U,this.hasStruck=!0}compact(){if(!this.hasStruck)return;let e=0;for(let t=0;t<this.length;t++)this.ids[t]!==U&&(this.ids[e++]=
this.ids[t]);this.length=e,this.hasStruck=!1}clear(){this.length=0,this.hasStruck=!1}};var ln=64,ae=class{constructor(e){this.events=e.events.map(({name:t,fields:n})=>wt(t,n)),this.owned=e.archetypes.map(hn)}readEvent(e){e.countObject();let t=e.entry(
this.events,"event"),n=Object.create(null);for(let{name:i,decode:s}of t.fields)je(n,i,s(e));return{name:t.name,fields:n}}readOwned(e,t,n){let i=[];for(let s=e.within(
0,ln,"the owned count");s>0;s--){let o=this.readOwnedRecord(e,t,n);if(i.some(({serial:d})=>d===o.serial))throw a("an entity is owned twice");i.push(o)}return i}readOwnedRecord(e,t,n){
e.countObject();let i=e.var53(),s=e.entry(this.owned,"archetype"),o=e.within(0,U,"an owned entity's id"),d=cn(e,n),l=t.find(m=>m.serial===i);if(l&&l.archetype!==
s.name)throw a("an owned entity changed archetype");let p=Object.create(null),c=se(e,s.fields.length);s.fields.forEach(({name:m,decode:v},b)=>{if(pt(e,c,b))je(p,
m,v(e));else if(l)je(p,m,l.fields[m]);else throw a("a newly owned entity lacks a field")});let h=o===0?void 0:o-1;return{archetype:s.name,serial:i,id:h,position:d,
fields:p}}};function je(r,e,t){r[e]??=t}function wt(r,e){return{name:r,fields:e.map(t=>({name:t.name,decode:z(t.type)}))}}function hn({name:r,fields:e}){return wt(
r,e.filter(t=>t.audience==="owner"))}function cn(r,e){let t=r.u8();if(t!==0){if(t>2)throw a(`an owned position of form ${t}`);if(e===0)throw a("an owned positio\
n outside any realm");return t===1?r.f64s(e):Array.from({length:e},()=>r.f32())}}var Be=128,$e=1,un=2,vt=["commandRefused","requestRefused","footprintRefused"],de=class{constructor(e,t,n){this.store=e;this.catalog=t;this.tick=n;this.isFirst=
!0;this.records=new ae(t)}apply(e){let{store:t}=this,n=e.u8();if(n<Be)throw a("Parts that do not join into a frame");let i=(n&$e)!==0,s=e.u8();if(this.isFirst){
if(!i)throw a("the link's first frame is not a reset")}else if(s!==(t.epoch+Number(i))%256)throw a(`epoch ${s} follows epoch ${t.epoch}`);this.isFirst=!1,this.tick+=
e.within(1,Number.MAX_SAFE_INTEGER-this.tick,"a frame's step"),t.clearChanges(),i&&this.readReset(e);for(let d of t.entities.tables)d.beginFrame(this.tick);let o=[];
for(;e.more;){let d=e.var32(),l=e.enter();this.readBlock(e,d,o),e.leave(l)}if(t.view===_)throw a("a reset has no View block");for(let d of t.entities.tables)d.endFrame();
return t.tick=this.tick,t.epoch=s,t.complete=(n&un)!==0,o}readReset(e){if((e.more?e.var32():void 0)!==1)throw a("a reset does not open with a Realm block");let n=e.
enter();this.store.reset(ct(e,this.catalog)),e.leave(n)}readBlock(e,t,n){let{store:i}=this;switch(t){case 1:throw a("a Realm block that does not open a reset");case 2:
return i.entities.readUpdates(e);case 3:return i.entities.readLeaves(e);case 4:return i.entities.readEnters(e);case 11:return i.groupSets.read(e);case 12:return i.
aggregate.read(e);case 5:i.view=ut(e,this.catalog);return;case 6:e.countObject(),i.lastApplied=e.var53(),i.owned=this.records.readOwned(e,i.owned,i.realm?.axes??
0),n.push({kind:"applied",sequence:i.lastApplied});return;case 7:n.push({kind:"event",event:this.records.readEvent(e)});return;case 8:e.countObject(),n.push({kind:"\
eventsLost",count:e.var53()});return;case 9:{let s=e.u8();s<vt.length&&n.push(St(e,vt[s]));return}case 10:n.push(St(e,"answer"));return}}};function St(r,e){return r.
countObject(),{kind:e,sequence:r.var53(),code:r.var32()}}var mn=new TextDecoder("utf-8",{fatal:!0,ignoreBOM:!0}),E=class{constructor(e,t=1/0){this.at=0;this.low=0;this.high=0;this.objects=0;this.data=new Uint8Array(e.
buffer,e.byteOffset,e.length),this.view=new DataView(e.buffer,e.byteOffset,e.length),this.end=e.length,this.objectLimit=t}get more(){return this.at<this.end}countObject(){
if(++this.objects>this.objectLimit)throw w("objects in a frame",this.objectLimit)}take(e){let t=this.at;if(e>this.end-t)throw a("a field runs past the end");return this.
at=t+e,t}enter(){let e=this.end,t=this.take(this.var32());return this.end=this.at,this.at=t,e}leave(e){this.at=this.end,this.end=e}u8(){return this.data[this.take(
1)]}word(e){let t=this.take(e),{data:n}=this,i=n[t];return e>1&&(i|=n[t+1]<<8),e>2&&(i|=n[t+2]<<16),e>3?i|n[t+3]<<24:i}packed(e){let t=this.word(e+7>>3);if(e<32&&
t>>>e)throw a(`a value does not fit ${e} bits`);return t}f64(){let e=this.view.getFloat64(this.take(8),!0);if(!Number.isFinite(e))throw a("a NaN or an infinity");
return e}f32(){let e=this.view.getFloat32(this.take(4),!0);if(!Number.isFinite(e))throw a("a NaN or an infinity");return e}f64s(e){return Array.from({length:e},
()=>this.f64())}axes(){let e=this.u8();if(e!==2&&e!==3)throw a(`${e} axes`);return e}varWords(){let e=0,t=0;for(let n=0;;n+=7){let i=this.u8();if(n===63&&i>1)throw a(
"a varint of over 64 bits");let s=i&127;if(n<32&&(e|=s<<n),n===28?t=s>>4:n>28&&(t|=s<<n-32),i<128)break}this.low=e,this.high=t}varWord(){let{data:e,at:t}=this;if(t+
3<=this.end){let n=e[t];if(n<128)return this.at=t+1,n;let i=e[t+1];if(i<128)return this.at=t+2,n&127|i<<7;let s=e[t+2];if(s<128)return this.at=t+3,n&127|(i&127)<<
7|s<<14}if(this.varWords(),this.high!==0)throw a("a varint of over 32 bits");return this.low}var32(){return this.varWord()>>>0}zig32(){let e=this.varWord();return e>>>
1^-(e&1)}var53Words(){if(this.varWords(),this.high>>>21)throw a("a varint of over 53 bits")}var53(){return this.var53Words(),this.high*2**32+(this.low>>>0)}var64(){
return this.varWords(),this.wordsAsBigInt()}wordsAsBigInt(){return BigInt(this.high>>>0)<<32n|BigInt(this.low>>>0)}within(e,t,n){let i=this.var32();if(i<e||i>t)
throw a(`${n} is ${i}, outside ${e} to ${t}`);return i}entry(e,t){let n=this.var32();if(n>=e.length)throw a(`the catalog has no ${t} ${n}`);return e[n]}optionalEntry(e,t){
let n=this.within(0,e.length,`the ${t}'s number`);return n===0?void 0:e[n-1]}bytes(e=1/0){return this.data.slice(this.take(this.within(0,e,"a length")),this.at)}string(e=1/0){
let t=this.data.subarray(this.take(this.within(0,e,"a length")),this.at);try{return mn.decode(t)}catch{throw a("a string is not UTF-8")}}};var D=1024,fn=256,pn=64,yn=["all","enter","owner"];function qe({hash:r,bytes:e}){let t=new E(e),n,i=new F("archetypes",D),s=new F("commands",D),o=new F("events",
D),d=new F("group sets",fn),l=new F("realm kinds",D),p=new F("profiles",D);for(;t.more;){let c=t.var32(),h=t.enter();if(c===1){if(n)throw a("the catalog has two\
 World sections");n=bn(t)}else if(c===3)i.add(gn(t));else if(c===5)s.add(wn(t));else if(c===7)o.add(vn(t));else if(c===9)d.add(Sn(t));else if(c===11)l.add(t.string());else if(c===
13)p.add(t.string());else if(c%2===1)throw new f("unsupported",`the catalog requires section ${c}, which this SDK does not know: upgrade it`);t.leave(h)}if(!n)throw a(
"the catalog has no World section");for(let{name:c,members:h}of d.list)if(h.some(m=>!i.list[m.archetype]?.fields[m.keyField]))throw a(`group set ${JSON.stringify(
c)} names a key field that does not exist`);return{hash:r,bytes:e,...n,archetypes:i.list,commands:s.list,events:o.list,sets:d.list,realmKinds:l.list,profiles:p.
list}}function M(r,e,t){let n=r.findIndex(s=>s.name===e);if(n>=0)return n;let i=r.map(s=>JSON.stringify(s.name)).join(", ")||"none";throw new f("schema",`the se\
rver has no ${t} ${JSON.stringify(e)}; it has ${i}`)}function B(r){let e=new Map;for(let t of r)e.has(t.name)||e.set(t.name,t);return[...e.values()]}var F=class{constructor(e,t){
this.what=e;this.limit=t;this.list=[]}add(e){if(this.list.length===this.limit)throw a(`over ${this.limit} ${this.what}`);this.list.push(e)}};function bn(r){return{
tickHz:r.within(1,1e3,"the tick rate"),requestRate:r.within(1,1/0,"the request rate"),requestDepth:r.within(1,1/0,"the request depth"),groupLimit:r.var32()}}function gn(r){
return{name:r.string(),position:At(r,["none","static","moving"],"kind of position"),referable:(r.u8()&1)!==0,fields:kt(r)}}function wn(r){return{name:r.string(),
rate:r.f64(),fields:xt(r)}}function vn(r){return{name:r.string(),reliable:(r.u8()&1)!==0,fields:xt(r)}}function Sn(r){let e=r.string(),t=At(r,["region","explici\
t","shared"],"selector"),n=r.u8(),i=[];for(let s=r.var32();s>0;s--)i.push({archetype:r.var32(),keyField:r.var32()});return{name:e,selector:t,signed:(n&1)!==0,requestable:(n&
2)!==0,members:i}}function kt(r){let e=new F("fields",pn);for(let t=r.var32();t>0;t--)e.add({name:r.string(),audience:yn[r.u8()]??"none",type:ee(r)});return e.list}
function xt(r){let e=kt(r);if(e.some(t=>t.audience!=="all"))throw a("a field of a command or an event has an audience");return e}function At(r,e,t){let n=r.u8();
if(n>=e.length)throw a(`unknown ${t} ${n}`);return e[n]}function kn(r){return{archetypes:le(r.archetypes,xn),commands:le(r.commands,({fields:e})=>ce(e)),events:le(r.events,({fields:e})=>ce(e)),sets:r.sets.map(({name:e})=>e)}}
function Tt(r,e){let t=kn(e),n=[...he("archetype",r.archetypes,t.archetypes,An),...he("command",r.commands,t.commands,Tn),...he("event",r.events,t.events,ue),...r.
sets.filter(i=>!t.sets.includes(i)).map(i=>`the server has no group set ${JSON.stringify(i)}`)];if(n.length!==0)throw new f("schema",`the server's catalog does \
not match this client's schema: ${n.join("; ")}`)}function le(r,e){return Object.fromEntries(B(r).map(t=>[t.name,e(t)]))}function xn({position:r,fields:e}){return{
position:r,fields:ce(e.filter(({audience:t})=>t==="all"||t==="enter")),owner:ce(e.filter(({audience:t})=>t==="owner"))}}function ce(r){return le(r,({type:e})=>Pe(
e))}function Pe(r){switch(r.kind){case"integer":return`${r.signed?"i":"u"}${r.bits}`;case"float":return`f${r.bits}`;case"vec2":case"vec3":case"quat":return`${r.
kind}<${Pe(r.element)}>`;case"enum":return{enum:r.names};case"list":return{list:Pe(r.element)};case"extension":return"bytes";default:return r.kind}}function he(r,e,t,n){
return Object.entries(e).flatMap(([i,s])=>{let o=`${r} ${JSON.stringify(i)}`;return Object.hasOwn(t,i)?n(s,t[i]).map(d=>`in ${o}, ${d}`):[`the server has no ${o}`]})}
function An(r,e){return[...Rt("the position",r.position,e.position),...ue(r.fields,e.fields),...ue(r.owner,e.owner,"owner-only field")]}function Tn(r,e){let t=Object.
keys(e).filter(n=>!Object.hasOwn(r,n));return[...ue(r,e),...t.map(n=>`the server also has a field ${JSON.stringify(n)}`)]}function ue(r,e,t="field"){return he(t,
r,e,(n,i)=>Rt("the type",n,i))}function Rt(r,e,t){let[n,i]=[JSON.stringify(e),JSON.stringify(t)];return n===i?[]:[`${r} is ${n} here and ${i} there`]}var Ct=/^[0-9a-f]{16}$/,me=class{constructor(e,t,n){this.schema=n;if(this.expectedHash=t?.toLowerCase(),this.expectedHash!==void 0&&!Ct.test(this.expectedHash))
throw u("expectedCatalogHash must be 16 hex digits");try{e&&Ct.test(e.hash)&&(this.catalog=qe(e))}catch{}}get hash(){return this.catalog?.hash??""}accept({catalogHash:e,
catalog:t}){if(this.expectedHash!==void 0&&e!==this.expectedHash)throw new f("schema",`the server's catalog has hash ${e} and this client was built for ${this.expectedHash}\
: update whichever is older`);if(t.length>0&&(this.catalog=qe({hash:e,bytes:t})),this.catalog?.hash!==e)throw a("Welcome leaves out a catalog that the client do\
es not have");return this.schema&&Tt(this.schema,this.catalog),this.catalog}};function Et(r={}){let e=(t,n)=>{let i=r[t]??n;if(!Number.isInteger(i)||i<0)throw u(`limits.${t} must be a whole number`);return i};return{frameBytes:e("frameByt\
es",1<<26),frameObjects:e("frameObjects",1<<22),entities:e("entities",1<<22),tiles:e("tiles",1<<22),groups:e("groups",1<<22)}}var Ft=262144,Rn=10,fe=class{constructor(){this.wireBytes=0;this.length=0;this.lengthBytes=0;this.inBody=!1;this.unfinished=new g}*bodies(e){let t=0;for(;t<e.length;){
if(!this.inBody){this.readLengthByte(e[t++]);continue}let n=e.subarray(t,t+this.length-this.unfinished.length);if(t+=n.length,n.length<this.length&&(n=this.unfinished.
raw(n).written),n.length<this.length)return;this.wireBytes=this.lengthBytes+this.length,this.length=this.lengthBytes=this.unfinished.length=0,this.inBody=!1,yield n}}readLengthByte(e){
let t=this.length+(e&127)*128**this.lengthBytes++;if(t>Ft)throw a(`a message of over ${Ft} bytes`);if(this.length=t|0,this.inBody=e<128,this.inBody&&t===0)throw a(
"an empty message");if(!this.inBody&&this.lengthBytes===Rn)throw a("a varint of over 64 bits")}};var Cn=1e4,pe=class{constructor(e,t,n){this.heardAt=t;this.frameLimit=n;this.inbox=new fe;this.isWelcomed=!1;this.largestFrame=0;this.owesAck=!1;this.partsWireBytes=
0;this.hello=e}get silentAt(){return this.heardAt+Cn}addPart(e){return this.parts??=new g,this.checkFrameSize(this.parts.length+e.length),this.partsWireBytes+=this.
inbox.wireBytes,this.parts.raw(e)}joinParts(e){let t={body:this.addPart(e).written,wireBytes:this.partsWireBytes};return this.parts=void 0,this.partsWireBytes=0,
t}checkWholeFrame(e){if(this.parts)throw a("a frame between Parts");this.checkFrameSize(e.length)}checkFrameSize(e){if(e>this.largestFrame)throw a(`a frame of o\
ver the ${this.largestFrame} bytes that Welcome allows`);if(e>this.frameLimit)throw w("bytes in a frame",this.frameLimit)}};var ye={rate:1,role:2,realmChanged:3,invalid:4,busy:5,degenerate:6};var be=class{constructor(){this.queue=[];this.isDelivering=!1}add(e,...t){e&&this.queue.push(()=>e(...t))}deliver(){if(!(this.isDelivering||this.queue.length===
0)){this.isDelivering=!0;for(let e of this.queue)try{e()}catch(t){queueMicrotask(()=>{throw t})}this.queue.length=0,this.isDelivering=!1}}};var ge=class{constructor(e,t,n){this.tickHz=e;this.now=n;this.latestTick=-1/0;this.offsets=new Float64Array(4096);this.times=new Float64Array(4096);this.head=0;
this.count=0;this.offset=t*1e3/e-n,this.sample(t,n)}sample(e,t){this.count>0&&this.advance(t);let n=e*1e3/this.tickHz-this.now;for(;this.count>0&&this.offsets[this.
slot(this.count-1)]<=n;)this.count--;for(;this.count>0&&this.times[this.head]<this.now-3e3;)this.head=this.slot(1),this.count--;this.count===4096&&this.count--;
let i=this.slot(this.count++);this.offsets[i]=n,this.times[i]=this.now,this.offsets[this.head]-this.offset>250&&(this.offset=this.offsets[this.head])}tickAt(e){
return this.advance(e),this.latestTick=Math.max(this.latestTick,(this.now+this.offset)*this.tickHz/1e3),this.latestTick}advance(e){if(!(e>this.now))return;let t=e-
this.now;this.now=e;let n=this.offsets[this.head],i=Math.min(t,2*Math.max(0,this.offset-n-250));this.offset-=i/2;let s=(t-i)*.05;this.offset+=Math.min(Math.max(
n-this.offset,-s),s)}slot(e){return(this.head+e)%4096}};var Ot=1024,we=class{constructor(e,t,n){this.catalog=e;this.largestBody=t;this.reports=n;this.unsettled=new Map;this.nextSequence=1;this.nextToSend=1;this.highestSent=
0}get hasUnsent(){return this.nextToSend<this.nextSequence}add(e,t,n,i,s){let o=M(this.catalog.commands,e,"command");if(this.unsettled.size>=Ot)throw w("unsettl\
ed commands",Ot);let d=Math.min(i,Number.MAX_SAFE_INTEGER),l=new g().u8(3).varint(this.nextSequence).u8(n.epoch).varint(n.tick).varint(Math.floor(d)).u8(Math.floor(
d%1*256)).varint(o);for(let p of this.catalog.commands[o].fields)Le(l,p.type,Reflect.get(t,p.name),`${e}.${p.name}`);if(l.length>this.largestBody)throw u(`comma\
nd ${e} takes ${l.length} bytes, and the server accepts ${this.largestBody}`);return this.unsettled.set(this.nextSequence,{body:l.written,onSettled:s}),this.nextSequence++}writeDue(e){
for(;this.hasUnsent;this.nextToSend++){let t=this.unsettled.get(this.nextToSend);t&&e.bytes(t.body)}this.highestSent=this.nextSequence-1}resendFrom(e){if(e>this.
nextSequence)throw a("Welcome counts commands that were never made");this.nextToSend=Math.min(e,this.highestSent+1)}refused(e,t){e<=this.highestSent&&this.settle(
e,{status:"refused",reason:t})}appliedUpTo(e){for(let t of this.unsettled.keys()){if(t>Math.min(e,this.highestSent))break;this.settle(t,{status:"applied"})}}dropAll(){
for(let e of this.unsettled.keys())this.settle(e,{status:"dropped"})}settle(e,t){this.reports.add(this.unsettled.get(e)?.onSettled,t),this.unsettled.delete(e)}};var En=["complete","withdrawn","released"],It=3,_e=[];function ze(r,e){return te(e,64,r.signed,`a key of ${r.name}`)}var Ve=class{constructor(e){this.info=e;this.
changes=_e;this.leftOut=0;this.repeatedCompletions=0;this.keys=new Set}isComplete(e){return this.keys.has(ze(this.info,e))}complete(){return[...this.keys].sort(
(e,t)=>e<t?-1:1)}change(e,t){let n=this.info.signed?BigInt.asIntN(64,t):t;e!=="complete"?this.keys.delete(n):this.keys.has(n)?this.repeatedCompletions++:this.keys.
add(n),this.changes===_e&&(this.changes=[]),this.changes.push({key:n,kind:e})}},H=class{constructor(e,t){this.limit=t;this.completeCount=0;this.sets=e.map(n=>new Ve(
n))}clearChanges(){for(let e of this.sets)e.changes=_e}withdrawAll(){for(let e of this.sets)e.keys.clear();this.completeCount=0}reset(){this.withdrawAll();for(let e of this.
sets)e.leftOut=0}read(e){for(;e.more;){let t=e.u8(),n=e.var32(),i=e.var64();if(t>It)continue;if(n>=this.sets.length)throw a(`the catalog has no group set ${n}`);
let s=this.sets[n];if(t===It){s.leftOut=Number(i);continue}if(e.countObject(),this.completeCount-=s.keys.size,s.change(En[t],i),this.completeCount+=s.keys.size,
this.completeCount>this.limit)throw w("complete groups",this.limit)}}};var Lt=1<<20,G=1e3,ve=class{constructor(e,t){this.catalog=e;this.filledAt=t;this.unsettled=new Map;this.nextSequence=1;this.nextToSend=1;this.highestSent=0;this.
outstanding=0;this.bucket=e.requestDepth*G}get dueAt(){return this.next()?this.filledAt+Math.ceil(Math.max(0,G-this.bucket)/this.catalog.requestRate):1/0}add(e,t,n,i){
let s=M(this.catalog.sets,t,"group set"),o=BigInt.asUintN(64,ze(this.catalog.sets[s],n));if(this.unsettled.size>=Lt)throw w("unsettled requests",Lt);this.unsettled.
set(this.nextSequence++,{subscribe:e,set:s,key:o,resolve:i})}writeDue(e,t){this.fill(t);for(let n=this.next();n&&this.bucket>=G;n=this.next()){let i=this.nextToSend++;
this.bucket-=G,i>this.highestSent&&(this.highestSent=i,this.outstanding++);let{subscribe:s,set:o,key:d}=n;e.bytes(new g().u8(4).varint(i).u8(Number(s)).varint(o).
var64(d).written)}}resendFrom(e){if(e>this.nextSequence)throw a("Welcome counts requests that were never made");this.nextToSend=Math.min(e,this.highestSent+1)}answered(e,t){
this.settle(e,t===0?{status:"applied"}:{status:"refused",code:t})}refused(e,t,n){if(t!==ye.rate)return this.settle(e,{status:"rejected",reason:t});this.isOutstanding(
e)&&(this.fill(n),this.bucket=0,this.nextToSend=Math.min(this.nextToSend,e))}dropAll(){for(let e of this.unsettled.values())e.resolve({status:"dropped"});this.unsettled.
clear()}next(){for(;this.nextToSend<=this.highestSent&&!this.unsettled.has(this.nextToSend);)this.nextToSend++;let e=Math.max(2*this.catalog.requestDepth,64);if(!(this.
nextToSend>this.highestSent&&this.outstanding>=e))return this.unsettled.get(this.nextToSend)}fill(e){if(e<=this.filledAt)return;let{requestDepth:t,requestRate:n}=this.
catalog;this.bucket=Math.min(t*G,this.bucket+(e-this.filledAt)*n),this.filledAt=e}isOutstanding(e){return e<=this.highestSent&&this.unsettled.has(e)}settle(e,t){
this.isOutstanding(e)&&(this.unsettled.get(e)?.resolve(t),this.unsettled.delete(e),this.outstanding--)}};var Se=class{constructor(e,t,n,i){this.catalog=e;this.welcome=t;this.expiresAt=1/0;this.clock=new ge(e.tickHz,t.tick,n),this.commands=new we(e,t.largestBody,i),
this.requests=new ve(e,n)}get resumeToken(){return this.welcome.resumeToken}suspend(e){let t=this.resumeToken.length>0?this.welcome.graceMs:0;this.expiresAt=Math.
min(this.expiresAt,e+t)}resume(e,t){this.welcome=e,this.expiresAt=1/0,this.clock.sample(e.tick,t),this.commands.largestBody=e.largestBody,this.commands.resendFrom(
e.nextCommand),this.requests.resendFrom(e.nextRequest)}end(){this.commands.dropAll(),this.requests.dropAll()}};var Fn=1,K=class{constructor(e,t){this.archetypes=e;this.limit=t;this.tileSide=0;this.axes=0;this.changed=!1;this.rows=new Map;this.numbers=new Map(B(e).map(n=>[
n.name,e.indexOf(n)]))}tiles(){return this.rows.values()}count(e,t,n,i=0){return this.rows.get(Nt(this.numbers.get(e),t,n,i))?.count??0}reset(){this.rows.clear(),
this.tileSide=this.axes=0,this.changed=!0}read(e){if(e.u8()&Fn&&this.rows.clear(),this.changed=!0,this.tileSide=e.f64(),this.tileSide<=0)throw a("a tile side is\
 not positive");for(this.axes=e.axes();e.more;){let t=e.var32(),n=e.var32(),i=this.axes===3?e.var32():0,s=e.within(0,this.archetypes.length-1,"a tile's archetyp\
e"),o=this.archetypes[s].name,d=e.var32(),l=Nt(s,t,n,i);if(d===0?this.rows.delete(l):this.rows.set(l,{x:t,y:n,z:i,archetype:o,count:d}),this.rows.size>this.limit)
throw w("tiles",this.limit)}}};function Nt(r,e,t,n){return[r,e,t,n].join()}var ke=class{constructor(){this.size=0;this.slots=new Int32Array(192);this.bits=6;this.seed=Math.random()*2**30|0}find(e){let t=this.probe(e);return this.slots[t*
3]===0?-1:t}tableAt(e){return this.slots[e*3+1]}rowAt(e){return this.slots[e*3+2]}add(e,t,n){++this.size*2>1<<this.bits&&this.grow(),this.put(e,t,n)}setRow(e,t){
this.slots[this.probe(e)*3+2]=t}remove(e){let t=this.slots,n=(1<<this.bits)-1,i=e;for(let s=i+1&n;t[s*3]!==0;s=s+1&n){let o=this.home(t[s*3]-1);if((s-o&n)>=(s-i&
n)){for(let d=0;d<3;d++)t[i*3+d]=t[s*3+d];i=s}}t[i*3]=0,this.size--}clear(){this.size=0,this.bits=6,this.slots=new Int32Array(192)}home(e){let t=Math.imul(e^this.
seed,2654435761);return Math.imul(t^t>>>15,2246822507)>>>32-this.bits}probe(e){let t=this.slots,n=(1<<this.bits)-1;for(let i=this.home(e);;i=i+1&n){let s=t[i*3];
if(s===e+1||s===0)return i}}put(e,t,n){let i=this.probe(e)*3;this.slots[i]=e+1,this.slots[i+1]=t,this.slots[i+2]=n}grow(){let e=this.slots;this.slots=new Int32Array(
3<<++this.bits);for(let t=0;t<e.length;t+=3)e[t]!==0&&this.put(e[t]-1,e[t+1],e[t+2])}};var On=255,X=class{constructor(){this.entered=new j;this.updated=new j;this.left=new j;this.marks=new Int32Array(0);this.stamps=new Uint8Array(0);this.stamp=1}resize(e){
this.marks=k(this.marks,e*3),this.stamps=k(this.stamps,e)}clear(){this.entered.clear(),this.updated.clear(),this.left.clear(),!(this.stamp++<On)&&(this.stamps.fill(
0),this.stamp=1)}endFrame(){this.entered.compact(),this.updated.compact()}enter(e,t){this.mark(e,~this.entered.push(t))}update(e,t){this.isMarked(e)||this.mark(
e,this.updated.push(t))}addFields(e,t,n){this.marks[e*3+1+(t>>2)]|=n<<8*(t&3)}leave(e,t,n){let i=this.marks[e*3+0];this.hasEntered(e)?this.entered.strike(~i):(this.
isMarked(e)&&this.updated.strike(i),this.left.push(t)),this.marks.copyWithin(e*3,n*3,(n+1)*3),this.stamps[e]=this.stamps[n]}hasEntered(e){return this.isMarked(e)&&
this.marks[e*3+0]<0}hasField(e,t){let n=this.marks[e*3+1+(t>>5)];return this.isMarked(e)&&(n&1<<(t&31))!==0}isMarked(e){return this.stamps[e]===this.stamp}mark(e,t){
let{marks:n}=this,i=e*3;this.stamps[e]=this.stamp,n[i+0]=t,n[i+1]=n[i+1+1]=0}};var In=6,De=1/256,Ut=new Float64Array(3),Mt=new Float64Array(3);function Ge(r){let e=r.u8();if((e&-30)!==0)throw a(`a motion of mode ${e}`);return e}var xe=class{constructor(e,t){
this.realm=e;this.tick=0;this.rows=new Float64Array(0);this.axes=e.axes,this.bits=e.bits,this.stride=3+e.axes*3,this.step=2**t,this.stepsAcross=2**(e.bits-t)}resize(e){
this.rows=k(this.rows,e*this.stride)}replaceWithLast(e,t){let{stride:n}=this;this.rows.copyWithin(e*n,t*n,(t+1)*n)}readFirst(e,t,n){if(!(n&4))throw a("an enter \
has a short start");this.read(e,t,n|8|256)}read(e,t,n){let{axes:i,rows:s,tick:o}=this,d=t*this.stride,l=(n&4)!==0;l&&this.readFullStart(e);let p=e.take(l?0:i),c=n&
16?o-this.peekAge(e,n):o,h=s[d+0],m=o-s[d+1],v=s[d+2],b=m<v?1-m/v:0,$=(n&256)!==0,I=!1;for(let R=0,A=d+3;R<i;R++,A+=3){let L=s[A+0],C=s[A+1],T=l?Mt[R]:He(e.data[p+
R],L+C*(c-h));if(T<0||T>=this.stepsAcross)throw a("a short start lies outside the realm");let O=n&1?e.zig32()*De:0;O!==0&&(I=!0),(T!==L||O!==C)&&($=!0);let J=Ut[R]=
s[A+2],Q=L+C*(o-1-h)+J*b;s[A+2]=n&8?0:Q-(T+O*(o-1-c)),s[A+0]=T,s[A+1]=O}if(n&16&&e.varWord(),!$&&(!I||c===h))return this.restoreGaps(d);s[d+0]=c,s[d+1]=o,s[d+2]=
Wt(I,m)}readUsual(e,t,n){let{data:i,at:s}=e;if(this.axes!==2||s+In>e.end)return!1;let o=s+2,d=0,l=0;if(n&&(d=i[o++],d>127&&(d+=(i[o++]<<7)-128),l=i[o++],l>127&&
(l+=(i[o++]<<7)-128),(d|l)>>14!==0))return!1;let p=(d>>1^-(d&1))*De,c=(l>>1^-(l&1))*De,{rows:h,tick:m,stepsAcross:v}=this,b=t*9,$=m-h[b+0],I=h[b+3+1],R=h[b+6+1],
A=h[b+3+0]+I*$,L=h[b+6+0]+R*$,C=He(i[s],A),T=He(i[s+1],L);if(C<0||T<0||C>=v||T>=v||p===I&&c===R&&C===A&&T===L)return!1;let O=m-h[b+1],J=h[b+2],Q=O<J?1-O/J:0;return h[b+
3+2]=A-I+h[b+3+2]*Q-(C-p),h[b+6+2]=L-R+h[b+6+2]*Q-(T-c),h[b+3+0]=C,h[b+6+0]=T,h[b+3+1]=p,h[b+6+1]=c,h[b+0]=h[b+1]=m,h[b+2]=Wt((d|l)!==0,O),e.at=o,!0}evaluate(e,t,n,i){
let{rows:s,realm:o}=this,d=e*this.stride,l=t-s[d+0],p=1-(t-(s[d+1]-1))/s[d+2],c=n?Math.min(Math.max(p,0),2):0;i[2]=0;for(let h=0,m=d+3;h<this.axes;h++,m+=3){let v=s[m+
0]+s[m+1]*l+s[m+2]*c;i[h]=o.min[h]+v*this.step*o.quantum}return i}changedInFrame(e){return this.rows[e*this.stride+1]===this.tick}velocity(e,t,n){n[2]=0;for(let i=0,
s=e*this.stride+3;i<this.axes;i++,s+=3)n[i]=this.rows[s+1]*this.step*this.realm.quantum*t;return n}readFullStart(e){for(let t=0;t<this.axes;t++)Mt[t]=(e.packed(
this.bits)>>>0)/this.step}peekAge(e,t){let{at:n}=e;for(let s=0;t&1&&s<this.axes;s++)e.varWord();let i=e.var32();if(i>this.tick)throw a("a motion is older than t\
he world");return e.at=n,i}restoreGaps(e){for(let t=0;t<this.axes;t++)this.rows[e+3+t*3+2]=Ut[t]}};function Wt(r,e){return r?2:e<4?1+e:5}function He(r,e){let t=Math.
floor(e);return t+(r-(t|0)<<24>>24)}var Ae=class{constructor(e,t,n,i){this.info=e;this.number=t;this.tickHz=n;this.index=i;this.count=0;this.ids=new Uint32Array(0);this.serials=new Float64Array(0);
this.columns=Object.create(null);this.namedColumns=new Map;this.enterColumns=[];this.updateColumns=[];this.maskBits=new Map;this.changes=new X;let s=B(e.fields);
for(let o of e.fields){let{name:d,audience:l,type:p}=o;if(l!=="all"&&l!=="enter")continue;let c=gt(p);this.enterColumns.push(c),l==="all"&&this.updateColumns.push(
c),s.includes(o)&&(this.namedColumns.set(d,c),l==="all"&&this.maskBits.set(d,this.updateColumns.length-1))}this.publishColumns()}get name(){return this.info.name}get entered(){
return this.changes.entered.view}get updated(){return this.changes.updated.view}get left(){return this.changes.left.view}rowOf(e){let t=oe(e)?this.index.find(e):
-1;return t>=0&&this.index.tableAt(t)===this.number?this.index.rowAt(t):-1}changed(e,t){if(this.checkRow(e),this.changes.hasEntered(e))return t in this.columns;
let n=this.maskBits.get(t);return n!==void 0&&this.changes.hasField(e,n)}moved(e){return this.checkRow(e),this.changes.isMarked(e)&&(this.motions?.changedInFrame(
e)??!1)}velocity(e,t=[0,0,0]){return this.motionsOf(e).velocity(e,this.tickHz,t)}position(e,t,n=[0,0,0]){return this.motionsOf(e).evaluate(e,t,!1,n)}drawnPosition(e,t,n=[
0,0,0]){return this.motionsOf(e).evaluate(e,t,!0,n)}reset(e){let t=e&&this.info.position!=="none";if(this.motions=t?new xe(e.realm,e.shifts[this.number]):void 0,
this.clearChanges(),this.ids.length!==0){this.count=0,this.ids=new Uint32Array(0),this.serials=new Float64Array(0),this.changes=new X;for(let n of this.enterColumns)
n.clear();this.publishColumns()}}clearChanges(){this.changes.clear()}beginFrame(e){this.motions&&(this.motions.tick=e)}endFrame(){this.changes.endFrame()}readEnter(e,t,n){
this.count===this.ids.length&&this.grow();let i=this.count++;this.index.add(t,this.number,i),this.ids[i]=t,this.serials[i]=n,this.changes.enter(i,t);let{position:s}=this.
info;if(s!=="none"){if(!this.motions)throw a("a positioned entity outside any realm");this.motions.readFirst(e,i,s==="static"?4:Ge(e))}let o=this.enterColumns;for(let d=0;d<
o.length;d++)o[d].read(e,i)}readUpdate(e,t,n){let i=n&3;if(i!==0){if(!this.motions)throw a("a motion for a positionless entity");i===3?this.motions.read(e,t,Ge(
e)):this.motions.readUsual(e,t,i===2)||this.motions.read(e,t,i===2?1:0)}this.changes.update(t,n>>>3),n&4&&this.readChangedFields(e,t)}remove(e){let t=this.index.
rowAt(e),n=--this.count;this.changes.leave(t,this.ids[t],n),this.index.setRow(this.ids[n],t),this.index.remove(e),this.ids[t]=this.ids[n],this.serials[t]=this.serials[n],
this.motions?.replaceWithLast(t,n);let i=this.enterColumns;for(let s=0;s<i.length;s++)i[s].replaceWithLast(t,n)}readChangedFields(e,t){let n=this.updateColumns.
length,i=se(e,n);n>0&&this.readMarkedFields(e,t,0,e.data[i]);for(let s=1;s*8<n;s++)this.readMarkedFields(e,t,s,e.data[i+s])}readMarkedFields(e,t,n,i){let s=this.
updateColumns;this.changes.addFields(t,n,i);for(let o=i;o!==0;o&=o-1)s[n*8+31-Math.clz32(o&-o)].read(e,t)}checkRow(e){if(e>>>0!==e||e>=this.count)throw u(`${this.
name} has no row ${e}`)}motionsOf(e){if(this.checkRow(e),!this.motions)throw u(`${this.name} has no position`);return this.motions}grow(){let e=Math.max(16,2*this.
count);this.ids=k(this.ids,e),this.serials=k(this.serials,e),this.changes.resize(e),this.motions?.resize(e);for(let t of this.enterColumns)t.resize(e);this.publishColumns()}publishColumns(){
for(let[e,{data:t}]of this.namedColumns)this.columns[e]=t}};var Y=class{constructor({archetypes:e,tickHz:t},n){this.limit=n;this.index=new ke;this.idsBySerial=new Map;this.tables=e.map((i,s)=>new Ae(i,s,t,this.index))}get count(){
return this.index.size}find(e){let t=oe(e)?this.index.find(e):-1;if(!(t<0))return{id:e,table:this.tables[this.index.tableAt(t)],row:this.index.rowAt(t)}}resolve(e){
let t=this.idsBySerial.get(e);return t===void 0?void 0:this.find(t)}reset(e){this.index.clear(),this.idsBySerial.clear();for(let t of this.tables)t.reset(e)}readEnters(e){
for(;e.more;){let t=jt(e);if(this.index.find(t)>=0)throw a(`an enter of id ${t}, which is held`);if(this.count>=this.limit)throw w("entities",this.limit);let n=e.
entry(this.tables,"archetype"),i=0;if(n.info.referable){if(i=e.var53(),i===0||this.idsBySerial.has(i))throw a(`an enter of serial ${i}, which is 0 or held`);this.
idsBySerial.set(i,t)}n.readEnter(e,t,i)}}readUpdates(e){let{index:t,tables:n}=this;for(;e.more;){let i=e.varWord(),s=t.find(i>>>3);if(s<0)throw a(`an update of \
id ${i>>>3}, which is not held`);n[t.tableAt(s)].readUpdate(e,t.rowAt(s),i)}}readLeaves(e){for(;e.more;){let t=jt(e),n=this.index.find(t);if(n<0)throw a(`a leav\
e of id ${t}, which is not held`);let i=this.tables[this.index.tableAt(n)];i.info.referable&&this.idsBySerial.delete(i.serials[this.index.rowAt(n)]),i.remove(n)}}};
function jt(r){return r.within(0,U-1,"a network id")}var Te=class{constructor(){this.tick=0;this.epoch=0;this.view=_;this.complete=!1;this.owned=[];this.lastApplied=0;this.entities=new Y({archetypes:[],tickHz:1},0);
this.groupSets=new H([],0);this.aggregate=new K([],0)}get count(){return this.entities.count}get tables(){return this.entities.tables}table(e){return this.tables[M(
this.knownCatalog().archetypes,e,"archetype")]}groups(e){return this.groupSets.sets[M(this.knownCatalog().sets,e,"group set")]}entity(e){return this.entities.find(
e)}resolve(e){return this.entities.resolve(e)}adopt(e,t){e!==this.catalog&&(this.catalog=e,this.entities=new Y(e,t.entities),this.groupSets=new H(e.sets,t.groups),
this.aggregate=new K(e.archetypes,t.tiles))}clearChanges(){this.groupSets.clearChanges(),this.aggregate.changed=!1;for(let e of this.entities.tables)e.clearChanges()}reset(e){
this.realm=e?.realm,this.view=_,this.owned=[],this.entities.reset(e),this.groupSets.reset(),this.aggregate.reset()}suspend(){this.complete=!1,this.groupSets.withdrawAll(),
this.clearChanges()}empty(){this.reset(void 0),this.suspend(),this.tick=this.epoch=this.lastApplied=0;for(let e of this.groupSets.sets)e.repeatedCompletions=0}knownCatalog(){
if(!this.catalog)throw u("there is no catalog until the server's Welcome has arrived");return this.catalog}};var Bt=1e3,Re=class{#r;#o;#a;#e=new Te;#s=new ie;#w=new Z;#n=new be;#l;#i;#t;#u=!1;#h=!1;#c;#m;#v=-1/0;constructor(e={}){let{renderDelay:t=1}=e;if(!(t>=0&&t<=Bt))
throw u(`renderDelay must be from 0 to ${Bt} ticks`);this.#r=e,this.#l=t,this.#o=Et(e.limits),this.#a=new me(e.cachedCatalog,e.expectedCatalogHash,e.schema)}get store(){
return this.#e}get state(){return this.#u?"stopped":this.#i?this.#i.frames?"open":"greeting":"waiting"}get hasSession(){return this.#t!==void 0}get retryAt(){return this.#v}get error(){
return this.#c}get wakeAt(){let e=this.#i,t=this.#t;return e?e.hello?-1/0:!e.frames||!t?e.silentAt:e.owesAck||t.commands.hasUnsent?-1/0:Math.min(e.silentAt,t.requests.
dueAt,this.#s.dueAt):t?.expiresAt??1/0}linkOpened(e){if(this.state!=="waiting")throw u(`a link cannot open while the client is ${this.state}`);if(this.advance(e),
this.#u)return;let{kind:t="",token:n=""}=this.#r;try{let i=at({kind:t,token:typeof n=="function"?n():n,catalogHash:this.#a.hash,resumeToken:this.#t?.resumeToken,
appliedTick:this.#e.tick});this.#i=new pe(i,e,this.#o.frameBytes)}catch(i){this.#g(Ee(i,"usage","could not get a token"))}this.#n.deliver()}connectFailed(e,t){this.
state==="waiting"&&(this.#b(new f("lost","could not reach the server",{cause:t}),e),this.#n.deliver())}receive(e,t){if(this.#h)throw u("receive cannot be called\
 from a callback");let n=this.#i;if(!(!n||e.length===0)){n.heardAt=Math.max(n.heardAt,t),this.#h=!0;try{for(let i of n.inbox.bodies(e))if(this.#A(n,i,t),this.#n.
deliver(),this.#i!==n)break}catch(i){this.#g(Ee(i,"limit","could not hold what the server sent"))}finally{this.#h=!1}this.#n.deliver()}}takeOutgoing(e){let t=this.#i;
if(!t){let i=this.#m;return this.#m=void 0,i}let n=new g;return t.hello&&n.bytes(t.hello),t.hello=void 0,t.frames&&this.#t&&(t.owesAck&&n.bytes(dt(this.#e)),t.owesAck=
!1,this.#t.commands.writeDue(n),this.#t.requests.writeDue(n,e),this.#s.writeDue(n,this.#e,e)),n.length>0?n.written:void 0}linkLost(e,t){this.#i&&(this.#b(new f(
"lost","the link was lost",{cause:t}),e),this.#n.deliver())}advance(e){this.#i?e>=this.#i.silentAt&&this.#b(new f("lost","the server has been silent for 10 s"),
e):this.#R(e),this.#n.deliver()}close(){this.#T(),this.#n.deliver()}serverTick(e){return this.#t?.clock.tickAt(e)??0}renderTick(e){return Math.max(this.serverTick(
e)-this.#l,0)}sendCommand(e,t,n,i){let{commands:s}=this.#p();return s.add(e,t,this.#e,this.renderTick(n),i)}command(e,t,n){return new Promise(i=>this.sendCommand(
e,t,n,i))}subscribe(e,t){return this.#y(!0,e,t)}unsubscribe(e,t){return this.#y(!1,e,t)}setFootprint(e){this.#p(),this.#s.set(e)}#p(){if(this.#t)return this.#t;
throw new f("noSession","there is no session: wait to be welcomed")}#y(e,t,n){return new Promise(i=>this.#p().requests.add(e,t,n,i))}#A(e,t,n){if(t[0]>=Be)return this.#d(
e),e.checkWholeFrame(t),this.#S(e,t,e.inbox.wireBytes,n);let i=t[0],s=t.subarray(1);switch(i){case 1:if(e.frames)throw a("a second Welcome");return this.#f(e,lt(
new E(s)),n);case 2:this.#d(e).session.clock.sample(new E(s).var53(),n),e.owesAck=!0;return;case 3:{let{error:o,reconnect:d}=ht(new E(s)),l=e.frames!==void 0;return this.#i=
void 0,l&&this.#x(),d?this.#b(o,n):this.#g(o)}case 4:this.#d(e),e.addPart(s);return;case 5:{this.#d(e);let o=e.joinParts(s);return this.#S(e,o.body,o.wireBytes,
n)}}}#d({frames:e}){if(!e||!this.#t)throw a("a Ping, a Part or a frame before Welcome");return{frames:e,session:this.#t}}#f(e,t,n){e.isWelcomed=!0;let i=this.#a.
accept(t);if(t.resumed){if(this.#t?.catalog.hash!==i.hash)throw a("Welcome resumes a session that the client does not have");this.#t.resume(t,n),this.#s.resend()}else
this.#x(),this.#e.adopt(i,this.#o),this.#t=new Se(i,t,n,this.#n);e.frames=new de(this.#e,i,t.tick),e.largestFrame=t.largestFrame,this.#c=void 0,this.#w.reset(),
this.#n.add(this.#r.onWelcome,t.resumed)}#S(e,t,n,i){let{frames:s,session:o}=this.#d(e),d=this.#e.realm,l=s.apply(new E(t,this.#o.frameObjects));d&&d.id!==this.#e.
realm?.id&&this.#s.forget(),o.clock.sample(this.#e.tick,i),e.owesAck=!0;let p={tick:this.#e.tick,reset:(t[0]&$e)!==0,bytes:n};this.#n.add(this.#r.onFrame,this.store,
p);for(let c of l)this.#k(o,c,i)}#k({commands:e,requests:t},n,i){switch(n.kind){case"event":return this.#n.add(this.#r.onEvent,n.event);case"eventsLost":return this.#n.
add(this.#r.onEventsLost,n.count);case"applied":return e.appliedUpTo(n.sequence);case"commandRefused":return e.refused(n.sequence,n.code);case"answer":return t.
answered(n.sequence,n.code);case"requestRefused":return t.refused(n.sequence,n.code,i);case"footprintRefused":return n.code===ye.rate&&this.#s.resend(),this.#n.
add(this.#r.onFootprintRefused,n.code)}}#b(e,t){if(this.#i=void 0,this.#r.reconnect===!1)return this.#g(e);this.#c=e,this.#v=t+this.#w.nextDelay(),this.#e.suspend(),
this.#t?.suspend(t),this.#R(t),this.#n.add(this.#r.onDisconnect,e,!0)}#g(e){this.#c=e,this.#T(),this.#n.add(this.#r.onDisconnect,e,!1)}#T(){if(this.#i?.isWelcomed){
let e=new g;this.#i.frames&&this.#t?.commands.writeDue(e),this.#m=e.bytes(Uint8Array.of(6)).written}this.#u=!0,this.#i=void 0,this.#x()}#R(e){this.#t&&e>=this.#t.
expiresAt&&this.#x()}#x(){this.#t&&(this.#t.end(),this.#t=void 0,this.#e.empty(),this.#s.forget(),this.#n.add(this.#r.onSessionEnd))}};var Ke=1<<24;function $t(r){let e=r??globalThis.WebSocket;if(!e)throw u('there is no global WebSocket: pass one, such as that of the "ws" package, as options.We\
bSocket');return(t,n)=>{let i=new e(t);return i.binaryType="arraybuffer",i.addEventListener("open",()=>n.opened()),i.addEventListener("close",()=>n.closed()),i.
addEventListener("error",s=>n.closed("error"in s?s.error:void 0)),i.addEventListener("message",({data:s})=>{typeof s!="string"&&n.received(new Uint8Array(s))}),
{send(s){if(i.bufferedAmount>Ke)throw new Error("the server has stopped reading");i.send(s)},close:()=>i.close()}}}var Ln=3e3,Pt=r=>/^https:/i.test(r);function _t(r=[]){if(typeof WebTransport>"u")throw u("an https:// URL needs WebTransport, which only browsers have, on pages\
 from https:// or loopback: for a WebSocket, use wss://");return(e,t)=>{let[n,...i]=e.split("#"),s=i.length>0?[...r,Nn(i.join("#"))]:[...r],o=s.length>0?{serverCertificateHashes:s}:
{};return new Xe(new WebTransport(n,o),t)}}function Nn(r){let e=/^sha256=([\da-fA-F]{64})$/.exec(r)?.[1];if(!e)throw u("only sha256= and 64 hex digits may follo\
w the # of a URL");let t=n=>parseInt(e.slice(2*n,2*n+2),16);return{algorithm:"sha-256",value:Uint8Array.from({length:32},(n,i)=>t(i))}}var qt=()=>{},Xe=class{#r;#o;#a;#e=0;constructor(e,t){
this.#r=e,e.closed.catch(qt),this.#o=this.#s(t).then(()=>t.closed(),n=>t.closed(n))}async#s(e){await this.#r.ready;let t=await this.#r.createBidirectionalStream(),
n=t.readable.getReader();this.#a=t.writable.getWriter(),e.opened();for(let i=await n.read();!i.done;i=await n.read())e.received(i.value)}send(e){if(this.#e>Ke)throw new Error(
"the server has stopped reading");let{length:t}=e;this.#e+=t,this.#a?.write(e.slice()).then(()=>this.#e-=t,qt)}close(){if(!this.#a)return this.#r.close();let e=setTimeout(
()=>this.#r.close(),Ln);Promise.allSettled([this.#a.close(),this.#o]).then(()=>{clearTimeout(e),this.#r.close()})}};var Un=1e4,Mn=500,Wn=2**31-1;function Je(r,e={}){return new Ce(r,e)}var Ce=class{#r;#o;#a;#e;#s;#w;#n;#l=!1;#i=1/0;#t;#u;#h=1/0;#c=!1;#m;constructor(e,t={}){this.#r=
e,this.#o=t,this.#a=t.transport??jn(e,t);let n=Ye(()=>t.catalogCache?.get(e));this.#m=n?.bytes,this.#e=new Re({...t,cachedCatalog:n,onWelcome:i=>this.#A(i)}),this.
ready=new Promise((i,s)=>{this.#s=i,this.#w=s}),this.ready.catch(()=>{}),this.#v(),this.#f()}get store(){return this.#e.store}get state(){return this.#e.state}get hasSession(){
return this.#e.hasSession}get error(){return this.#e.error}serverTick(e=performance.now()){return this.#e.serverTick(e)}renderTick(e=performance.now()){return this.#e.
renderTick(e)}sendCommand(e,t,n){return this.#d(),this.#e.sendCommand(e,t,performance.now(),n)}command(e,t){return this.#d(),this.#e.command(e,t,performance.now())}subscribe(e,t){
return this.#d(),this.#e.subscribe(e,t)}unsubscribe(e,t){return this.#d(),this.#e.unsubscribe(e,t)}setFootprint(e){this.#d(),this.#e.setFootprint(e)}close(){this.#e.
close(),this.#f()}#v(){this.#i=performance.now()+Un;let e=n=>{this.#n===t&&(this.#t=void 0,n(performance.now()),this.#f())},t=this.#a(this.#r,{opened:()=>e(n=>{
this.#l=!0,this.#e.linkOpened(n)}),received:n=>e(i=>this.#e.receive(n,i)),closed:n=>e(i=>{this.#l?this.#e.linkLost(i,n):this.#p(i,n)})});this.#n=t}#p(e,t){this.#y(),
this.#e.connectFailed(e,t)}#y(){let e=this.#n;this.#n=void 0,this.#l=!1,this.#t=void 0,clearTimeout(this.#u),this.#h=1/0,Ye(()=>e?.close())}#A(e){let{catalog:t}=this.
store;if(t&&t.bytes!==this.#m){let{hash:n,bytes:i}=t;this.#m=i,Ye(()=>this.#o.catalogCache?.set(this.#r,{hash:n,bytes:i}))}this.#s(),this.#o.onWelcome?.(e)}#d(){
this.#c||(this.#c=!0,queueMicrotask(()=>{this.#c=!1,this.#f()}))}#f(){let e=performance.now();this.#S(e);let t=this.#e;t.state==="stopped"?(this.#y(),this.#w(t.
error??new f("closed","the connection was closed"))):t.state==="waiting"?(this.#l&&this.#y(),this.#k(Math.min(t.wakeAt,this.#n?this.#i:t.retryAt),e)):this.#k(this.#t??
t.wakeAt,e)}#S(e){let t=this.#e.takeOutgoing(e);try{t&&this.#n?.send(t)}catch(n){this.#e.linkLost(e,n)}}#k(e,t){e>=this.#h||(clearTimeout(this.#u),this.#h=e,this.#u=
setTimeout(()=>this.#b(),Math.min(Math.max(Math.ceil(e-t),0),Wn)))}#b(){let e=performance.now();this.#h=1/0,this.#S(e),this.#l&&e>=this.#e.wakeAt&&(this.#t??=e+
Mn),e>=(this.#t??e)&&this.#e.advance(e),this.state==="waiting"&&!this.#l&&this.#g(e),this.#f()}#g(e){try{if(!this.#n&&e>=this.#e.retryAt)this.#v();else if(this.#n&&
e>=this.#i)throw new Error("the link took over 10 s to open")}catch(t){this.#p(e,t)}}};function jn(r,e){if(Pt(r))return _t(e.serverCertificateHashes);if(e.serverCertificateHashes?.
length||r.includes("#sha256="))throw u("a WebSocket cannot trust a certificate by its hash: only an https:// URL can");return $t(e.WebSocket)}function Ye(r){try{
return r()}catch{return}}var $n=(r,e)=>{let{hostname:t,port:n}=new URL(r),i=Bn(Number(n),t,()=>e.opened());return i.on("data",s=>e.received(s)),i.on("error",s=>console.error(s.message)),
i.on("close",()=>e.closed()),{send:s=>i.write(s),close:()=>i.end()}},qn=(r,e)=>typeof e=="bigint"?`${e}`:e instanceof Uint8Array?[...e]:e,Qe=r=>JSON.stringify(r,
qn),Dt=r=>console.log(Qe(r)),Vt=r=>r.sort((e,t)=>Qe(e)<Qe(t)?-1:1),Ze=({table:r,row:e},t)=>r.columns[t]?.[e],zt=r=>r?[r.table.name,Ze(r,"name")].join(" ").trim():
null;function Pn(r){let{table:e,row:t}=r,n={};for(let{name:s,type:o}of e.info.fields.filter(d=>d.name in e.columns)){let d={vec2:2,vec3:3,quat:4}[o.kind];d?n[s]=
[...e.columns[s].slice(t*d,(t+1)*d)]:o.kind!=="reference"?n[s]=Ze(r,s):n[s]=zt(x.resolve(Ze(r,s)))}let i=e.info.position==="none"?null:e.position(t,x.tick);return{
label:zt(r),fields:n,pos:i}}async function _n(r){let e=await Promise.all([-7,9].map(i=>et.subscribe("boards",i))),t=x.tables.flatMap(i=>Array.from(i.ids.subarray(
0,i.count),s=>x.entity(s)));Dt({bell:r,subscribed:e,complete:x.complete,realm:{...x.realm,id:void 0},view:x.view,entities:Vt(t.map(Pn)),owned:x.owned.map(({fields:i,
position:s})=>({fields:i,pos:s})),groups:x.catalog.sets.map(({name:i})=>[i,x.groups(i).complete()]),tiles:Vt([...x.aggregate.tiles()])});let n=x.owned[0].serial;
Ht.push(await et.command("Greet",{whom:n,words:"h\xE9llo",aim:[1,.5]}))}var Ht=[],et=Je(process.argv[2],{transport:$n,kind:"visitor",token:"secret",reconnect:!1,
onEvent:r=>void _n(r),onDisconnect(r){if(Dt({outcomes:Ht,error:r.kind,close:r.close}),!r.close)throw r}}),{store:x}=et;
