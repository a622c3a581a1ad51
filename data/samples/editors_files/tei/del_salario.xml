<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:id="salario">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>Del ſalario q̃ ſe deue</title></titleStmt>
      <publicationStmt><p xml:id="licence">A sample of this repository, under its MIT licence.</p></publicationStmt>
      <sourceDesc><p xml:id="source">No print: model-written text, partly edited.</p></sourceDesc>
    </fileDesc>
  </teiHeader>
  <text xml:id="completeWork" type="work_monograph" xml:lang="es">
    <body>
      <div type="chapter" xml:id="d1">
        <p xml:id="p1">
          <pb xml:id="pb1" n="1"/>
          <lb xml:id="l1"/>El <choice><abbr>q̃</abbr><expan resp="#editor">que</expan></choice> trabaja en hazi<g ref="#chare0303">ẽ</g>da agena merece ſu jor-
          <lb xml:id="l2"/>nal, y quiẽ ſe lo detiene va <hi rendition="#it">cõtra</hi> toda cõ
          <pb xml:id="pb2" n="2"/>
          <lb xml:id="l3"/>ciencia, porq̃ el pobre no puede eſperar.<note xml:id="n1" place="margin"><p xml:id="p2" xml:lang="la"><lb xml:id="m1"/>Merces nõ eſt
          <lb xml:id="m2"/>retinẽda.</p></note> Tam
          <lb xml:id="l4"/>bien peca el que paga cõ moneda falſa.<!-- The last line is faint. -->
        </p>
      </div>
    </body>
  </text>
</TEI>
