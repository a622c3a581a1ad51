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
          <TextLine><String CONTENT="El"/><SP/><String CONTENT="precio"/><SP/><String CONTENT="juſto"/><SP/><String CONTENT="depẽ"/></TextLine>
          <TextLine><String CONTENT="de"/><SP/><String CONTENT="de"/><SP/><String CONTENT="la"/><SP/><String CONTENT="eſti"/><HYP CONTENT="-"/></TextLine>
          <TextLine><String CONTENT="maciõ"/><SP/><String CONTENT="comun."/></TextLine>
        </TextBlock>
      </PrintSpace>
    </Page>
  </Layout>
</alto>
