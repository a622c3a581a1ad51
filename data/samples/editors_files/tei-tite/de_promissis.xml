<?xml version="1.0" encoding="UTF-8"?>
<text xmlns="http://www.tei-c.org/ns/1.0" xmlns:t="http://www.tei-c.org/ns/tite/1.0">
<body>
<div1>
<head><pb n="1"/><lb/><t:smcap>De promissis</t:smcap>.</head>
<p><lb/><hi rend="init">Q</hi>Vãdo quis aliquid promiſit, tenetur ſecũ
<lb/>dum conſcientiam fidem ſeruare, neq; poteſt pro-<lb type="nb"/>miſſionẽ ſine cauſa reuocare.<note type="margin"><t:i>Cõmunis ſen
<lb/>tentia doctorũ.</t:i></note> Nam ſi homi
<lb/>nes verbis ſuis nõ ſtarent, omnis cõtra-<pb n="2"/><lb type="nb"/>ctus periret, atq; tota ciuitas in cõfu
<lb/>ſionem veniret.</p>
</div1>
</body>
</text>
