<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
  <Tags>
    <OtherTag ID="main" LABEL="MainZone"/>
    <OtherTag ID="margin" LABEL="MarginTextZone"/>
  </Tags>
  <Layout>
    <Page ID="p" PHYSICAL_IMG_NR="1">
      <PrintSpace>
        <TextBlock ID="b0" TAGREFS="main">
          <TextLine><String CONTENT="Digo q̃ el mercader que cõpra trigo en tiẽ"/></TextLine>
          <TextLine><String CONTENT="po de abundãcia no peca cõtra juſ¬"/></TextLine>
          <TextLine><String CONTENT="ticia."/></TextLine>
        </TextBlock>
        <TextBlock ID="b1" TAGREFS="margin">
          <TextLine><String CONTENT="Cõcluſion pri"/></TextLine>
          <TextLine><String CONTENT="mera."/></TextLine>
        </TextBlock>
      </PrintSpace>
    </Page>
  </Layout>
</alto>
